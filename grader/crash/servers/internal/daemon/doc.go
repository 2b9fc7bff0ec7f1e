// Package daemon runs a server, as local processes or in Docker, so that it
// outlives the process that started it.
//
// Processes share a server through a folder that holds its [Record] and a file
// lock. A [Manager] finds, starts, replaces and stops it, and leaves a small
// process behind that stops it when nobody has used it for some hours.
package daemon
