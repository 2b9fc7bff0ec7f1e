// Lesson 20: The project
//
// Read docs/lessons/20-project.md, and check with: make check EX=20
package main

// Step 1: take orders, and charge and record each once.
// Step 2: announce each payment.
// Step 3: retry what may succeed, and park what cannot.
// Step 4: work on several orders at once, and stop cleanly.
// Step 5: survive everything.

func main() {}
