package class

import (
	"context"
	"fmt"
	"strings"

	"ackbook/grader/internal/ui/term"
)

// Preview lists who was found and what is missing, doubled or unmatched. It runs
// no code and writes no results. It reports whether all of it could be graded.
func (c *Class) Preview(ctx context.Context, screen term.Screen) (settled bool, err error) {
	handIns, err := c.unpack(ctx)
	if err != nil {
		return false, err
	}
	mismatch := c.checkDownload(handIns)
	summary := c.newSummary()
	screen.Println(screen.Paint(term.Bold, fmt.Sprintf("Found %d students in a %s download.", len(c.roster.Entries), c.roster.Layout)))
	summary.printRubric(screen)
	settled = len(summary.Unmatched) == 0
	for _, h := range handIns {
		var names []string
		for _, member := range h.members {
			names = append(names, oneLine(member.String()))
		}
		heading := strings.Join(names, " and ")
		if lateness := c.lateness(h.Student, h.ID); lateness.Late {
			heading += ", " + lateness.String()
		}
		screen.Println("\n" + screen.Paint(term.Bold, heading))
		show := func(label string, lines ...string) {
			for _, line := range shorten(lines) {
				if line != "" {
					screen.Paragraph(fmt.Sprintf("  %-11s", label), line)
				}
			}
		}
		var found, untouched, missing []string
		var unclear reasons
		for _, item := range c.rubric.Items {
			switch {
			case h.refusal != nil:
			case h.Unclear[item.ID] != "":
				unclear.add(item.ID, h.Unclear[item.ID])
			case h.From[item.ID] == "":
				missing = append(missing, item.Short())
			case h.Untouched[item.ID]:
				untouched = append(untouched, item.Short())
			default:
				found = append(found, item.Short())
			}
		}
		show("found", strings.Join(found, " "))
		show("untouched", strings.Join(untouched, " "))
		show("missing", strings.Join(missing, " "))
		problems := unclear.lines()
		if r := (record{Student: h.Student, Worked: h.worked, Digest: h.digest}); c.holdsNoWork(r) {
			problems = append(problems, c.noWork(r))
		}
		show("UNGRADED", append(problems, h.refused())...)
		show("note", c.notesOn(h)...)
		settled = settled && h.refusal == nil && len(problems) == 0
	}
	printList(screen, "Unmatched", summary.Unmatched)
	printList(screen, "Notes", summary.notes)
	return settled, mismatch
}
