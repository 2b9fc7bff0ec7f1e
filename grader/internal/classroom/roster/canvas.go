package roster

import (
	"regexp"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/archive"
)

// maxNameParts is more than fit in a file's name. A zip may hold longer ones.
const maxNameParts = 128

var (
	canvasID        = regexp.MustCompile(`^[1-9]\d*$`)
	canvasAnonymous = regexp.MustCompile(`(?s)^(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d+)_)?(.+)$`)
)

// reading is one way to split the name of a Canvas file.
type reading struct {
	attribution
	attachment string
}

// canvasReadings returns each way to read NAME[_LATE]_USER_ATTACHMENT_ORIGINAL. There
// are several if the student's name ends in a number, or the original starts with one.
func canvasReadings(node archive.Node) (readings []reading) {
	if match := canvasAnonymous.FindStringSubmatch(node.Name); match != nil {
		return []reading{{attribution{Student: Student{ID: match[2], Late: match[1] != ""}, node: renamed(node, match[4])}, match[3]}}
	}
	parts := strings.SplitN(node.Name, "_", maxNameParts)
	for i := 1; i < len(parts)-1; i++ {
		name, late := strings.CutSuffix(strings.Join(parts[:i], "_"), "_LATE")
		r := reading{attribution: attribution{Student: Student{ID: parts[i], Name: name, Late: late}}}
		switch rest := parts[i+1:]; {
		case !canvasID.MatchString(parts[i]):
			continue
		case len(rest) > 1 && canvasID.MatchString(rest[0]):
			r.attachment, r.node = rest[0], renamed(node, strings.Join(rest[1:], "_"))
		case len(rest) == 1 && (rest[0] == "text.html" || rest[0] == "link.html") && len(readings) == 0:
			r.node = renamed(node, rest[0])
		default:
			continue
		}
		if late {
			return []reading{r}
		}
		readings = append(readings, r)
	}
	return readings
}

// attributeCanvas settles a name with several readings by the rest of the class:
// the attachment IDs of one assignment are of like length.
func attributeCanvas(nodes []archive.Node) []attribution {
	lengths := map[int]bool{}
	uses := map[string]int{}
	for _, node := range nodes {
		if readings := canvasReadings(node); len(readings) == 1 && readings[0].attachment != "" {
			lengths[len(readings[0].attachment)] = true
			uses[readings[0].ID+"_"+readings[0].attachment]++
		}
	}
	return attributeEach(nodes, func(node archive.Node) attribution {
		readings := canvasReadings(node)
		if len(readings) == 0 {
			return unmatched(node, "it is not named as Canvas names a submission")
		}
		if len(readings) > 1 && len(lengths) > 0 {
			readings = slices.DeleteFunc(readings, func(r reading) bool { return !lengths[len(r.attachment)] })
			if len(readings) != 1 {
				return unmatched(node, "more than one of the numbers in its name may be the user ID; remove the number that Canvas did not add")
			}
		}
		if r := readings[0]; uses[r.ID+"_"+r.attachment] > 1 && node.Kind != archive.Folder {
			return unmatched(node, "another file has the same attachment ID; if Canvas did not name them, pass --layout plain")
		}
		if readings[0].attachment != "" {
			readings[0].file = node.Name
		}
		return readings[0].attribution
	})
}
