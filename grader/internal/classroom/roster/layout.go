package roster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"ackbook/grader/internal/classroom/archive"
)

// Layout is the way in which a download names its students.
type Layout string

// The layouts, and what a Student's ID is in each.
const (
	Plain      Layout = "plain"      // the name of the folder or archive
	Canvas     Layout = "canvas"     // the user ID, or the anonymous ID
	Moodle     Layout = "moodle"     // the participant number
	Blackboard Layout = "blackboard" // the username
	Gradescope Layout = "gradescope" // the student ID or, without one, the email
)

// Layouts lists them all.
var Layouts = []Layout{Plain, Canvas, Moodle, Blackboard, Gradescope}

// moodleDefaultGroup stands for the number that Moodle leaves out of the name of its group for students who have none.
const moodleDefaultGroup = "0"

var moodleName = regexp.MustCompile(`(?s)^(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?$`)

// attribution assigns one node to a student, or has no ID and says why not.
type attribution struct {
	Student
	// node has the name that the student gave it. It is nameless if there is nothing to read.
	node   archive.Node
	whyNot string
	file   string
}

func unmatched(node archive.Node, whyNot string) attribution {
	return attribution{node: node, whyNot: whyNot}
}

func renamed(node archive.Node, name string) archive.Node {
	node.Name = name
	return node
}

// detect returns the layout that most of the nodes follow.
func detect(nodes []archive.Node) (Layout, error) {
	if slices.ContainsFunc(nodes, isGradescopeMetadata) {
		return Gradescope, nil
	}
	votes := map[Layout]int{}
	examples := map[Layout]string{}
	for _, node := range nodes {
		var layout Layout
		switch {
		case moodleName.MatchString(node.Name):
			layout = Moodle
		case blackboardName.MatchString(node.Name):
			layout = Blackboard
		case len(canvasReadings(node)) > 0:
			layout = Canvas
		case gradescopeFolder.MatchString(node.Name):
			layout = Gradescope
		case mayHoldWork(node):
			layout = Plain
		default:
			continue
		}
		votes[layout]++
		examples[layout] = node.Name
	}
	ranked := slices.Clone(Layouts)
	slices.SortStableFunc(ranked, func(a, b Layout) int { return votes[b] - votes[a] })
	first, second := ranked[0], ranked[1]
	// Under a platform's layout the files of another layout are reported. Under Plain they would become students.
	if votes[second] > 0 && (first == Plain || votes[first] == votes[second]) {
		return "", fmt.Errorf("%s looks like a %s download, but %s like a %s one; choose with --layout",
			examples[first], first, examples[second], second)
	}
	return first, nil
}

func (l Layout) attribute(nodes []archive.Node) ([]attribution, error) {
	switch l {
	case Plain:
		return attributeEach(nodes, attributePlain), nil
	case Canvas:
		return attributeCanvas(nodes), nil
	case Moodle:
		return attributeEach(nodes, attributeMoodle), nil
	case Blackboard:
		return attributeBlackboard(nodes)
	case Gradescope:
		return attributeGradescope(nodes)
	default:
		return nil, fmt.Errorf("--layout is %q, not one of %v", string(l), Layouts)
	}
}

func attributeEach(nodes []archive.Node, attributeOne func(archive.Node) attribution) []attribution {
	attributions := make([]attribution, len(nodes))
	for i, node := range nodes {
		attributions[i] = attributeOne(node)
	}
	return attributions
}

func attributePlain(node archive.Node) attribution {
	if !mayHoldWork(node) {
		return unmatched(node, "it is not a student's folder, zip or tar file")
	}
	return attribution{Student: Student{ID: node.Stem()}, node: node}
}

func attributeMoodle(node archive.Node) attribution {
	match := moodleName.FindStringSubmatch(node.Name)
	if match == nil {
		return unmatched(node, "it is not named as Moodle names a submission")
	}
	return attribution{Student: Student{ID: cmp.Or(match[2], moodleDefaultGroup), Name: match[1]}, node: renamed(node, cmp.Or(match[3], "submission"))}
}
