package handout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/student/backup"
)

const (
	// latestFolder holds a copy of the work on each item, as the grader last saw it.
	latestFolder = backup.Folder + "/latest"
	// stampFile says which copy of which edition that was.
	stampFile = latestFolder + "/edition"
)

// RestoreWork undoes the harm of copying a handout over a student's folder by hand,
// which puts stubs in place of their work. Each call notes the work as it is,
// and returns the items whose work it had to put back. It replaces nothing but
// untouched stubs, and does nothing in a workbook that is not a handout.
func RestoreWork(wb *course.Workbook) (restored []course.Item, err error) {
	var info unix.Stat_t
	err = unix.Stat(wb.Path(inventoryFile), &info)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	list, err := readInventory(os.DirFS(wb.Root))
	if err != nil {
		return nil, err
	}
	// Unzipping sets the time of modification, but nothing can set the time of change.
	stamp := fmt.Appendln(nil, info.Ino, info.Mtim.Nano(), info.Ctim.Nano())
	lastStamp, _ := os.ReadFile(wb.Path(stampFile)) // missing until there is work
	recopied := !bytes.Equal(stamp, lastStamp)

	for _, item := range wb.Items {
		wasRestored, err := restoreItem(wb, item, list, recopied)
		if err != nil {
			return restored, err
		}
		if wasRestored {
			restored = append(restored, item)
		}
	}
	if _, err := os.Stat(wb.Path(latestFolder)); err == nil && recopied {
		return restored, fileset.WriteFile(wb.Path(stampFile), stamp)
	}
	return restored, nil
}

func restoreItem(wb *course.Workbook, item course.Item, list inventory, recopied bool) (wasRestored bool, err error) {
	copyRoot := wb.Path(path.Join(latestFolder, item.ID))
	work, workErr := fileset.Work(wb.Root, item)
	latest, latestErr := fileset.Work(copyRoot, item)
	if err := errors.Join(workErr, latestErr); err != nil || len(work) == 0 || maps.EqualFunc(work, latest, bytes.Equal) {
		return false, err
	}
	file := work[item.File()]
	isStub := file != nil && (list.unchanged(item.File(), file) || item.IsOriginal(file))

	if recopied && isStub && latest[item.File()] != nil {
		for name, data := range latest {
			if name == item.File() || work[name] == nil {
				err = errors.Join(err, fileset.WriteFile(wb.Path(name), data))
			}
		}
		return true, err
	}
	if len(latest) > 0 && (isStub || recopied) {
		// The student has started again, or seems to have. In case not, the copy is set aside.
		aside := wb.Path(path.Join(backup.Folder, item.ID, "last-seen"))
		if err := errors.Join(os.RemoveAll(aside), os.MkdirAll(filepath.Dir(aside), 0o755), os.Rename(copyRoot, aside)); err != nil {
			return false, err
		}
	}
	if isStub {
		return false, nil
	}
	for name := range latest {
		if work[name] == nil {
			err = errors.Join(err, writeOrRemove(filepath.Join(copyRoot, name), nil))
		}
	}
	for name, data := range work {
		err = errors.Join(err, writeOrRemove(filepath.Join(copyRoot, name), data))
	}
	return false, err
}
