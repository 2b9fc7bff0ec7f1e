package shop

import (
	"cmp"
	"os"
	"strings"
)

const composeCluster = "amqp://guest:guest@127.0.0.1:5673/,amqp://guest:guest@127.0.0.1:5674/,amqp://guest:guest@127.0.0.1:5675/"

// URLs returns the nodes of the cluster to dial: those in AMQP_URLS, which has commas
// between them, if it is set, and otherwise the three in docker-compose.yml.
func URLs() []string {
	return strings.Split(cmp.Or(os.Getenv("AMQP_URLS"), composeCluster), ",")
}
