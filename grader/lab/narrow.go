package lab

import "slices"

// By keeps the trial's faults to what the process of that name does.
func (t Trial) By(name string) Trial {
	t.faults = slices.Clone(t.faults)
	for i, family := range t.faults {
		t.faults[i] = family.By(name)
	}
	return t
}
