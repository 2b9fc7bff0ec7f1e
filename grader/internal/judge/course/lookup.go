package course

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// The names of the groups that every course has.
const (
	allItems  = "all"
	coreItems = "core"
)

// PrivatePart holds the items that an instructor adds.
const PrivatePart = "private"

// maxNameLength is above that of any item's path, in bytes.
const maxNameLength = 300

var (
	loneDigit = regexp.MustCompile(`^(quiz/)?(\d)$`)
	partName  = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// Course returns the items that make up the 100 points: those in no Part.
func (w *Workbook) Course() []Item { return w.Group(allItems) }

// Group returns the items of "core", of "all" (the Course) or of a Part. For any other name it returns none.
func (w *Workbook) Group(name string) (items []Item) {
	name = strings.ToLower(name)
	for _, item := range w.Items {
		if name == cmp.Or(item.Part, allItems) || name == coreItems && item.Core {
			items = append(items, item)
		}
	}
	return items
}

// Lookup finds an item by number ("02", "quiz/1"), ID or path. For a name that
// fits none, the error offers the nearest.
func (w *Workbook) Lookup(name string) (Item, error) {
	name = name[:min(len(name), maxNameLength)]
	want := loneDigit.ReplaceAllString(strings.ToLower(path.Clean(name)), "${1}0$2")
	for _, item := range w.Items {
		if strings.Contains(want, item.Short()) && slices.Contains(item.names(), want) {
			return item, nil
		}
	}
	var nearest Item
	least := -1
	for _, item := range w.Items {
		_, words, _ := strings.Cut(item.ID, "-")
		for _, known := range append(item.names(), item.Name(), words) {
			if distance := levenshtein.ComputeDistance(want, known); least < 0 || distance < least {
				nearest, least = item, distance
			}
		}
	}
	return Item{}, fmt.Errorf("no lesson or quiz is called %q; the nearest is %s", name, nearest.ID)
}

func (i Item) names() []string {
	if i.IsQuiz() {
		return []string{i.Short(), i.ID, i.File()}
	}
	return []string{i.Short(), i.ID, i.File(), path.Dir(i.File())}
}

// Select looks up each name of an item or a Group, and returns the items in course
// order. No names selects every item, in whatever Part.
func (w *Workbook) Select(names []string) ([]Item, error) {
	chosen := map[string]bool{}
	for _, name := range names {
		items := w.Group(name)
		if len(items) == 0 {
			item, err := w.Lookup(name)
			if err != nil {
				return nil, err
			}
			items = []Item{item}
		}
		for _, item := range items {
			chosen[item.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(w.Items), func(item Item) bool {
		return len(names) > 0 && !chosen[item.ID]
	}), nil
}

// Shorts lists the items by their Short names.
func Shorts(items []Item) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Short()
	}
	return strings.Join(names, ", ")
}

// Has reports whether one of the items has this ID.
func Has(items []Item, id string) bool {
	return slices.ContainsFunc(items, func(item Item) bool { return item.ID == id })
}

// IDs returns the items' IDs.
func IDs(items []Item) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids
}
