package crash

import (
	"cmp"
	"slices"
)

// messageIndex finds the messages that a text concerns, in time that does not grow with
// their number. It knows each by its position among the run's. The zero value is empty.
type messageIndex struct {
	byName, byToken map[string][]int
	// byBody has the messages with no token, whose body need not hold their name.
	byBody map[string][]int
	// lengths and initials are those of the names and tokens, and say where to look for one.
	lengths  []int
	initials [256]bool
	named    map[string]bool
}

// add reports whether the message's name is new. If not, it changes nothing.
func (x *messageIndex) add(m Message) bool {
	if x.named == nil {
		x.named, x.byName, x.byToken, x.byBody = map[string]bool{}, map[string][]int{}, map[string][]int{}, map[string][]int{}
	}
	if x.named[m.Name] {
		return false
	}
	position := len(x.named)
	x.named[m.Name] = true
	if m.Token != "" {
		x.byToken[m.Token] = append(x.byToken[m.Token], position)
	} else {
		x.byName[m.Name] = []int{position}
		x.byBody[string(m.Body)] = append(x.byBody[string(m.Body)], position)
	}
	key := cmp.Or(m.Token, m.Name)
	if x.initials[key[0]] = true; !slices.Contains(x.lengths, len(key)) {
		x.lengths = append(x.lengths, len(key))
	}
	return true
}

// find returns the positions of the messages that text concerns, in order.
func (x *messageIndex) find(text string) []int {
	if text == "" {
		return nil
	}
	found := slices.Clone(x.byBody[text])
	for start := range len(text) {
		if !x.initials[text[start]] {
			continue
		}
		for _, length := range x.lengths {
			end := start + length
			if end > len(text) {
				continue
			}
			found = append(found, x.byToken[text[start:end]]...)
			if end == len(text) || !isDigit(text[end-1]) || !isDigit(text[end]) {
				found = append(found, x.byName[text[start:end]]...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
