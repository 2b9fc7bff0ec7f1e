package bench_test

type desk = workspace

var newDesk = newWorkspace
