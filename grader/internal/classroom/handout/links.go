package handout

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"ackbook/grader/internal/judge/fileset"
)

var (
	// linkSource matches an inline link or one by reference, and captures its words.
	linkSource = regexp.MustCompile(`^!?\[((?:[^\[\]\\]|\\.|\[[^\[\]]*\])*)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])?`)
	// rowStart is what may precede the link that a table's row is about.
	rowStart   = regexp.MustCompile(`^\|[\s|\d*]*$`)
	emptyTable = regexp.MustCompile(`(?m)^\|.*\n\|[-:| ]+\n(\n|\z)`)
	// emptySection is a heading with only an empty table under it, and perhaps its introduction. It captures the start of the next.
	emptySection = regexp.MustCompile(`(?m)^#+ .*\n\n(?:(?:[^#|\n].*\n)+\n)?\|.*\n\|[-:| ]+\n(?:\n(#)|\z)`)
	picture      = regexp.MustCompile(`(?i)^docs/.*\.(png|jpe?g|gif|svg)$`)
)

func isPage(name string) bool { return path.Ext(name) == ".md" }

// link leads from a page to another file of the workbook.
type link struct {
	start int
	// target is from the workbook's root.
	target string
}

// links returns a page's links and images in order, leaving out those to the web.
func links(name string, page []byte) (found []link) {
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(page)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		var destination []byte
		switch node := node.(type) {
		case *ast.Link:
			destination = node.Destination
		case *ast.Image:
			destination = node.Destination
		}
		if to, err := url.Parse(string(destination)); entering && err == nil && to.Scheme+to.Host == "" && to.Path != "" {
			from := path.Dir(name)
			if path.IsAbs(to.Path) {
				from = "."
			}
			found = append(found, link{start: node.Pos(), target: path.Join(from, to.Path)})
		}
		return ast.WalkContinue, nil
	})
	slices.SortFunc(found, func(a, b link) int { return cmp.Compare(a.start, b.start) })
	return found
}

// addPictures adds the pictures under docs/ that the pages show.
func addPictures(files fileset.Set, source fs.FS) error {
	for _, name := range files.Names() {
		if !isPage(name) {
			continue
		}
		for _, link := range links(name, files[name]) {
			if !picture.MatchString(link.target) {
				continue
			}
			if err := files.Add(source, link.target); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// removeDeadLinks turns each link to what is not among the files into plain words.
// A table loses the rows that start with such a link, or name such a page.
func removeDeadLinks(name string, data []byte, files fileset.Set) []byte {
	page := string(data)
	lostRows := false
	for _, link := range slices.Backward(links(name, data)) {
		match := linkSource.FindStringSubmatch(page[link.start:])
		if match == nil || holds(files, link.target) {
			continue
		}
		before, after := page[:link.start], page[link.start+len(match[0]):]
		lineStart := strings.LastIndex(before, "\n") + 1
		row := before[lineStart:]
		if rowStart.MatchString(row) || strings.HasPrefix(row, "|") && isPage(match[1]) {
			_, rest, _ := strings.Cut(after, "\n")
			page, lostRows = before[:lineStart]+rest, true
		} else {
			page = before + match[1] + after
		}
	}
	if lostRows {
		page = emptyTable.ReplaceAllString(emptySection.ReplaceAllString(page, "$1"), "")
	}
	return []byte(page)
}

// holds reports whether the target is one of the files, or a folder of some.
func holds(files fileset.Set, target string) bool {
	for name := range files {
		if target == "." || name == target || strings.HasPrefix(name, target+"/") {
			return true
		}
	}
	return false
}
