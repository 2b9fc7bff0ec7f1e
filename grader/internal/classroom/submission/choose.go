package submission

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/quiz"
	"ackbook/grader/internal/safetext"
)

// version is one copy of an item: a quiz file, or a program with its helper files.
type version struct {
	where string
	files []file
	// doubt says why the version may not be what the student meant.
	doubt     string
	untouched bool
}

// unknown is something that may be work, but for no item that can be told.
type unknown struct {
	place
	what                   string
	mayBeLesson, mayBeQuiz bool
	// isDocument is true for a file that is no work in itself, but that a person could read answers from.
	isDocument bool
}

func (s unknown) String() string { return s.path + " is " + s.what }

func document(at place, text string) unknown {
	return unknown{place: at, what: "a document, which was not read for answers", isDocument: true, mayBeQuiz: true, mayBeLesson: mainFunc.MatchString(text)}
}

// classify gives each item the versions of it that were found.
func classify(wb *course.Workbook, found findings) (versions map[string][]version, unknowns []unknown) {
	versions = map[string][]version{}
	for _, at := range found.otherArchives {
		unknowns = append(unknowns, unknown{place: at, what: "an archive in a format other than zip or tar", mayBeLesson: true, mayBeQuiz: true})
	}
	for _, at := range found.documents {
		unknowns = append(unknowns, document(at, ""))
	}
	goFolders := map[[2]string][]file{}
	for _, f := range found.files {
		if f.folder != "" {
			key := [2]string{f.attempt, f.folder}
			goFolders[key] = append(goFolders[key], f)
			continue
		}
		text := safetext.Decode(f.data)
		if id := quizOf(wb, f, text); id != "" {
			versions[id] = append(versions[id], version{where: f.path, files: []file{f}, doubt: unticked(f, text)})
		} else if tickedBox.MatchString(text) && (!f.inWorkbook || slug(path.Base(path.Dir(f.path))) == "quiz") {
			unknowns = append(unknowns, unknown{place: f.place, what: "ticked, but neither its name nor its title tells which quiz it is", mayBeQuiz: true})
		} else if !f.isWorkbooksOwn() && strings.TrimSpace(text) != "" {
			unknowns = append(unknowns, document(f.place, text))
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(goFolders), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		unknowns = append(unknowns, classifyPrograms(wb, key[1], goFolders[key], versions)...)
	}
	return versions, unknowns
}

// unticked says what is wrong with a file that is named for a quiz but is no copy of it, such as a list of letters.
func unticked(f file, text string) string {
	if anyBox.MatchString(text) || strings.TrimSpace(text) == "" {
		return ""
	}
	return f.path + " has no boxes to read answers from"
}

// classifyPrograms adds one folder's Go files to versions.
func classifyPrograms(wb *course.Workbook, folder string, files []file, versions map[string][]version) (unknowns []unknown) {
	if id := lessonOfFolder(wb, folder); id != "" {
		versions[id] = append(versions[id], version{where: folder, files: files})
		return nil
	}
	var helpers []file
	programs := map[string][]file{}
	for _, f := range files {
		text := safetext.Decode(f.data)
		id, isMain := lessonOf(wb, f, text), mainFunc.MatchString(text) || strings.HasPrefix(f.name, "main")
		switch {
		case id != "":
			programs[id] = append(programs[id], f)
		case isMain:
			unknowns = append(unknowns, unknown{place: f.place, what: `a program, but its name and its "// Lesson NN:" comment do not tell for which lesson`, mayBeLesson: true})
		default:
			helpers = append(helpers, f)
		}
	}
	for id, own := range programs {
		found := singleFileVersions(own, helpers)
		if len(helpers) > 0 && len(programs)+len(unknowns) > 1 {
			for i := range found {
				found[i].doubt = helpers[0].path + " lies beside several programs, and may belong to any of them"
			}
		}
		versions[id] = append(versions[id], found...)
	}
	return unknowns
}

// singleFileVersions makes a version of each of one lesson's files that has a main function.
func singleFileVersions(own, helpers []file) (versions []version) {
	var mains []file
	helpers = slices.Clone(helpers)
	for _, f := range own {
		if mainFunc.MatchString(safetext.Decode(f.data)) {
			mains = append(mains, f)
		} else {
			helpers = append(helpers, f)
		}
	}
	if len(mains) == 0 {
		return []version{{where: own[0].path, files: helpers}}
	}
	for _, f := range mains {
		f.name = "main.go"
		versions = append(versions, version{where: f.path, files: append([]file{f}, helpers...)})
	}
	return versions
}

// choose returns the one version that the student can have meant. It has no
// files if the item was not handed in.
func choose(item course.Item, versions []version, unknowns []unknown) (version, error) {
	var untouched version
	var worked []version
	for _, v := range versions {
		if v.isUntouched(item) {
			v.untouched = true
			untouched = v
		} else {
			worked = append(worked, v)
		}
	}
	if len(worked) == 0 {
		for _, s := range unknowns {
			if s.mayBe(item) {
				return version{}, fmt.Errorf("not found, but %s", s)
			}
		}
		return untouched, nil
	}

	best := slices.MaxFunc(worked, comparePrecedence)
	if best.files[0].inSolutions {
		return version{}, fmt.Errorf("found only at %s, and a solutions folder may hold the workbook's own answers", best.where)
	}
	content, err := best.content(item)
	for _, candidate := range worked {
		if err != nil || comparePrecedence(candidate, best) < 0 {
			continue
		}
		var other map[string]string
		if other, err = candidate.content(item); err == nil && !maps.Equal(content, other) {
			err = fmt.Errorf("two copies differ: %s and %s", best.where, candidate.where)
		}
	}
	return best, err
}

// isUntouched is true of a quiz without a mark too, as its wording may be another version's.
func (v version) isUntouched(item course.Item) bool {
	if item.IsQuiz() {
		return v.doubt == "" && !quiz.IsMarked(v.files[0].data)
	}
	return len(v.files) == 1 && item.IsOriginal(v.files[0].data)
}

// mayBe is false for an experiment that lies in a workbook, away from the exercises and quizzes.
func (s unknown) mayBe(item course.Item) bool {
	folders := strings.Split(strings.ToLower(path.Dir(s.path)), "/")
	if s.inWorkbook && !s.isDocument && !slices.Contains(folders, "exercises") && !slices.Contains(folders, "quiz") {
		return false
	}
	return item.IsQuiz() && s.mayBeQuiz || !item.IsQuiz() && s.mayBeLesson
}

// comparePrecedence puts a later attempt above an earlier, and anything above a solutions folder.
func comparePrecedence(a, b version) int {
	precedence := func(v version) string {
		if v.files[0].inSolutions {
			return ""
		}
		return "+" + v.files[0].attempt
	}
	return cmp.Compare(precedence(a), precedence(b))
}

// content returns the text of each file by name, however its lines end.
func (v version) content(item course.Item) (map[string]string, error) {
	if v.doubt != "" {
		return nil, errors.New(v.doubt)
	}
	content := map[string]string{}
	for _, f := range v.files {
		name, text := f.name, safetext.Decode(f.data)
		if item.IsQuiz() {
			name = ""
		}
		if earlier, doubled := content[name]; doubled && earlier != text {
			return nil, fmt.Errorf("two copies of %s differ", f.path)
		}
		content[name] = text
	}
	return content, nil
}
