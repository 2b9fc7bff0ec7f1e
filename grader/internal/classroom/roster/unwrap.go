package roster

import (
	"errors"
	"os"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/archive"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
)

// unwrap returns the level at which the students are, below any folders that only wrap the class.
func (r *Roster) unwrap(wb *course.Workbook, folder archive.Node, ignore []string) ([]archive.Node, error) {
	nodes, err := r.list(folder, ignore)
	if err != nil {
		return nil, err
	}
	for range submission.MaxDepth {
		holders := slices.DeleteFunc(slices.Clone(nodes), func(n archive.Node) bool { return !mayHoldWork(n) })
		if len(holders) != 1 || isExport(nodes) {
			break
		}
		only := holders[0]
		if only.IsArchive() && strings.EqualFold(only.Stem(), "submissions") {
			return nil, errors.New("it holds nothing but " + only.Name + "; grade that file")
		}
		// A folder that cannot be read is for its student's entry to report.
		reported := len(r.Unmatched)
		inside, err := r.list(only, ignore)
		if err != nil || !isClass(wb, inside) {
			r.Unmatched = r.Unmatched[:reported]
			break
		}
		for _, node := range nodes {
			if !mayHoldWork(node) {
				r.Unmatched = append(r.Unmatched, node.Name+": it lies outside the class's folder, "+only.Name)
			}
		}
		nodes = inside
	}
	return nodes, nil
}

func (r *Roster) list(folder archive.Node, ignore []string) ([]archive.Node, error) {
	if folder.Kind != archive.Folder {
		return nil, nil
	}
	nodes, err := folder.Children()
	return slices.DeleteFunc(nodes, func(node archive.Node) bool {
		if node.Name == archive.Escape {
			r.Unmatched = append(r.Unmatched, "paths that lead out of the archive: they were not read")
		}
		return node.Name == archive.Escape || node.IsClutter() || isIgnored(node, ignore)
	}), err
}

// isClass tells the content of a wrapper from that of the one student in a class of one.
func isClass(wb *course.Workbook, nodes []archive.Node) bool {
	if isExport(nodes) {
		return true
	}
	if slices.ContainsFunc(nodes, func(n archive.Node) bool { return submission.IsWork(wb, n.Name) }) {
		return false
	}
	holders := slices.DeleteFunc(slices.Clone(nodes), func(n archive.Node) bool { return !mayHoldWork(n) })
	if len(holders) == 1 && holders[0].Kind == archive.Folder {
		// One folder in another: a wrapper twice over, or a student and the wrapper of their work.
		inner, err := holders[0].Children()
		inner = slices.DeleteFunc(inner, archive.Node.IsClutter)
		return err == nil && len(inner) > 1 && isClass(wb, inner)
	}
	return len(holders) > 1
}

// isExport reports whether the nodes carry the marks of a learning platform.
func isExport(nodes []archive.Node) bool {
	layout, _ := detect(nodes) // a mixture has marks too
	return layout != Plain
}

func mayHoldWork(node archive.Node) bool {
	return node.Kind == archive.Folder || node.Kind == archive.Link || node.IsArchive()
}

func isWorkFolder(wb *course.Workbook) func(archive.Node) bool {
	return func(node archive.Node) bool { return node.Kind == archive.Folder && submission.IsWork(wb, node.Name) }
}

func isIgnored(node archive.Node, ignore []string) bool {
	info, err := os.Stat(node.Path)
	return err == nil && slices.ContainsFunc(ignore, func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	})
}
