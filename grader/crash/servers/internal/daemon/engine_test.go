package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyALocalEngineIsUsed(t *testing.T) {
	_, err := newEngine("ssh://alice@example.invalid")
	assert.ErrorIs(t, err, ErrRemoteEngine)
}

func TestSplitImage(t *testing.T) {
	for image, want := range map[string][2]string{
		"rabbitmq":                  {"rabbitmq", "latest"},
		"rabbitmq:4-management":     {"rabbitmq", "4-management"},
		"mirror:5000/rabbitmq":      {"mirror:5000/rabbitmq", "latest"},
		"mirror:5000/rabbitmq:4":    {"mirror:5000/rabbitmq", "4"},
		"rabbitmq:4@sha256:0123abc": {"rabbitmq:4@sha256", "0123abc"},
	} {
		repository, tag := splitImage(image)
		assert.Equal(t, want, [2]string{repository, tag})
	}
}
