package shop

import (
	"cmp"
	"os"
)

// DatabaseURL returns the PostgreSQL to connect to: DATABASE_URL if it is set, and
// otherwise the one in docker-compose.yml.
func DatabaseURL() string {
	return cmp.Or(os.Getenv("DATABASE_URL"), "postgres://ackbook:ackbook@127.0.0.1:5432/ackbook")
}
