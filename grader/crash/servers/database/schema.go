package database

import (
	"context"
	"regexp"
	"strings"
)

var notInName = regexp.MustCompile(`\W`)

// PlaygroundSchema is [Server.Playground] for a program whose tables must not meet another's
// of the same name. The URL leads to the named schema, which is made if need be, and emptied first if asked.
func (s *Server) PlaygroundSchema(ctx context.Context, name string, empty bool) (url string, err error) {
	if url, err = s.Playground(ctx); err != nil {
		return "", err
	}
	conn, err := connect(ctx, url, "")
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name = notInName.ReplaceAllString(strings.ToLower(name), "_")
	sql := "SELECT pg_advisory_xact_lock(0);" // two terminals may start one lesson at once
	if empty {
		sql += "DROP SCHEMA IF EXISTS " + name + " CASCADE;"
	}
	return url + "?options=-csearch_path%3D" + name, execute(ctx, conn, sql+"CREATE SCHEMA IF NOT EXISTS "+name)
}
