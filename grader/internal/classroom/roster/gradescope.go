package roster

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"ackbook/grader/internal/classroom/archive"
)

const (
	gradescopeMetadata = "submission_metadata.yml"
	maxMetadataLine    = 16 << 20
	maxIdentityBytes   = 4 << 20
)

var (
	gradescopeFolder = regexp.MustCompile(`^submission_\d+$`)
	submissionKey    = regexp.MustCompile(`^["']?submission_\d+["']?:`)
	fieldKey         = regexp.MustCompile(`^  :(\w+):`)
	// timeLayouts are the ways in which Ruby writes a time.
	timeLayouts = []string{"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", time.RFC3339, time.DateTime}
)

type gradescopeSubmission struct {
	CreatedAt  string `yaml:":created_at"`
	Submitters []struct {
		Name  string `yaml:":name"`
		SID   string `yaml:":sid"`
		Email string `yaml:":email"`
	} `yaml:":submitters"`
}

func isGradescopeMetadata(node archive.Node) bool { return node.Name == gradescopeMetadata }

// attributeGradescope gives a group's folder to each of its members.
func attributeGradescope(nodes []archive.Node) (attributions []attribution, err error) {
	i := slices.IndexFunc(nodes, isGradescopeMetadata)
	if i < 0 {
		return nil, fmt.Errorf("it lacks %s, which tells whose each folder is; to grade by folder name, pass --layout plain", gradescopeMetadata)
	}
	submissions, err := readMetadata(nodes[i])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", gradescopeMetadata, err)
	}
	for _, node := range slices.DeleteFunc(slices.Clone(nodes), isGradescopeMetadata) {
		listed := submissions[node.Name]
		delete(submissions, node.Name)
		if len(listed.Submitters) == 0 {
			attributions = append(attributions, unmatched(node, gradescopeMetadata+" names no submitter for it"))
		}
		for _, who := range listed.Submitters {
			student := Student{ID: cmp.Or(strings.TrimSpace(who.SID), who.Email), Name: who.Name, Email: who.Email, Submitted: listed.time()}
			if len(listed.Submitters) > 1 {
				student.Group = node.Name
			}
			attributions = append(attributions, attribution{Student: student, node: node, whyNot: who.Name + " has neither a student ID nor an email"})
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(submissions)) {
		attributions = append(attributions, unmatched(archive.Node{Name: folder}, gradescopeMetadata+" lists it, but the folder is missing"))
	}
	return attributions, nil
}

func (s gradescopeSubmission) time() time.Time {
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, s.CreatedAt); err == nil {
			return parsed
		}
	}
	return time.Time{}
}

// readMetadata parses only the fields that it needs. The rest, every result
// that an autograder ever gave, can take gigabytes as a YAML tree.
func readMetadata(node archive.Node) (submissions map[string]gradescopeSubmission, err error) {
	file, err := node.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	kept, err := keepIdentities(file)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(kept, &submissions)
	return submissions, err
}

func keepIdentities(r io.Reader) ([]byte, error) {
	var kept bytes.Buffer
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMetadataLine)
	for keep := true; lines.Scan(); {
		if field := fieldKey.FindSubmatch(lines.Bytes()); field != nil {
			keep = string(field[1]) == "submitters" || string(field[1]) == "created_at"
		} else if submissionKey.Match(lines.Bytes()) {
			keep = true
		}
		if keep {
			kept.Write(lines.Bytes())
			kept.WriteByte('\n')
		}
		if kept.Len() > maxIdentityBytes {
			return nil, fmt.Errorf("its names take more than the limit of %d MiB", maxIdentityBytes>>20)
		}
	}
	return kept.Bytes(), lines.Err()
}
