package roster

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"ackbook/grader/internal/classroom/archive"
	"ackbook/grader/internal/safetext"
)

const receiptHead = 1024

var (
	// blackboardName is TITLE_USERNAME, a time, and the original name unless the file is a receipt.
	blackboardName = regexp.MustCompile(`(?s)^(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)$`)
	// receiptLine is a receipt's first line: "Name: Alice Ames (aames)".
	receiptLine = regexp.MustCompile(`^[^:\n]+: *(.*?) *\(([^()\n]+)\) *(?:\n|$)`)
)

func attributeBlackboard(nodes []archive.Node) ([]attribution, error) {
	title, names, err := blackboardTitle(nodes)
	if err != nil {
		return nil, err
	}
	return attributeEach(nodes, func(node archive.Node) attribution {
		match := blackboardName.FindStringSubmatch(node.Name)
		if match == nil {
			return unmatched(node, "it is not named as Blackboard names a submission")
		}
		submitted, err := time.ParseInLocation("2006-01-02-15-04-05", match[2], time.Local)
		if err != nil || match[1] == title {
			return unmatched(node, "its name lacks a username or a valid time")
		}
		student := Student{ID: strings.TrimPrefix(match[1], title), Name: names[match[1]], Submitted: submitted}
		return attribution{Student: student, node: renamed(node, match[3])}
	}), nil
}

// blackboardTitle returns the assignment's title with its last underscore, and
// the students' names by TITLE_USERNAME. Title and username may both hold
// underscores: a receipt tells where one ends, and else what all files share does.
func blackboardTitle(nodes []archive.Node) (title string, names map[string]string, err error) {
	names = map[string]string{}
	for _, node := range nodes {
		match := blackboardName.FindStringSubmatch(node.Name)
		if match == nil {
			continue
		}
		own := match[1]
		if match[3] == "" {
			head, _ := node.Head(receiptHead) // the names alone will do
			if line := receiptLine.FindStringSubmatch(safetext.Decode(head)); line != nil && strings.HasSuffix(own, "_"+line[2]) {
				names[own], own = line[1], strings.TrimSuffix(own, line[2])
			}
		}
		if title == "" {
			title = own
		}
		for title != "" && (!strings.HasSuffix(title, "_") || !strings.HasPrefix(own, title)) {
			title = title[:len(title)-1]
		}
		if title == "" {
			return "", nil, fmt.Errorf("%s is from another assignment than the files before it", node.Name)
		}
	}
	return title, names, nil
}
