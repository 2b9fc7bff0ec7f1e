package cli

import (
	"github.com/spf13/cobra"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/judge/course"
)

// classroomCommands hand work out and in, and grade it.
func classroomCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newPackCommand(a), newUpdateCommand(a),
		newHandoutCommand(a), newGradeCommand(a), newRegradeCommand(a),
		newExportCommand(a), newAutograderCommand(a), newAuthorCommand(a),
	}
}

const assignmentUsage = "the assignment's `FILE`, or one of the syllabus: week-1 to week-11, core, all or production"

// loadAssignment returns nil if no name is given.
func loadAssignment(wb *course.Workbook, name string) (a *assignment.Assignment, err error) {
	if name != "" {
		a, err = assignment.Load(wb, name)
	}
	return a, err
}
