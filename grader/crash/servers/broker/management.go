package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
)

var errNotFound = errors.New("not found")

// managementClient uses no proxy, and keeps no connection that a restart would break.
var managementClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// statusError is a refusal by the management API.
type statusError struct {
	code         int
	text, reason string
}

func (e *statusError) Error() string { return strings.TrimSpace(e.text + " " + e.reason) }

func managementURL(n *daemon.Node) string { return "http://" + daemon.Loopback(n.Ports[httpPort]) }

// call makes one request of the management API. Either of send and out may be nil.
func (in *instance) call(ctx context.Context, method string, send, out any, path ...string) error {
	n, err := in.contact()
	if err != nil {
		return err
	}
	return in.callNode(ctx, n, method, send, out, path...)
}

func (in *instance) callNode(ctx context.Context, n *daemon.Node, method string, send, out any, path ...string) error {
	segments := []string{"/api"}
	for _, segment := range path {
		segments = append(segments, url.PathEscape(segment))
	}
	endpoint := strings.Join(segments, "/")
	var body bytes.Buffer
	if send != nil {
		if err := json.NewEncoder(&body).Encode(send); err != nil {
			return err
		}
	}
	ctx, cancel := deadline.WithTimeout(ctx, time.Minute, errors.New("no answer in a minute"))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, managementURL(n)+endpoint, &body)
	if err != nil {
		return err
	}
	request.SetBasicAuth(daemon.AdminUser, in.Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := managementClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s %s: %w", method, endpoint, errNotFound)
	case response.StatusCode >= http.StatusMultipleChoices:
		var refusal struct{ Reason string }
		_ = json.NewDecoder(response.Body).Decode(&refusal) // without a reason, the status must do
		return &statusError{response.StatusCode, fmt.Sprintf("%s %s: %s", method, endpoint, response.Status), strings.Join(strings.Fields(refusal.Reason), " ")}
	case out == nil:
		return nil
	}
	return json.NewDecoder(response.Body).Decode(out)
}

func (in *instance) get(ctx context.Context, out any, path ...string) error {
	return in.call(ctx, http.MethodGet, nil, out, path...)
}

func (in *instance) put(ctx context.Context, fields map[string]string, path ...string) error {
	return in.call(ctx, http.MethodPut, fields, nil, path...)
}

// createVhost makes a vhost, and a user of the same name who can enter no other.
func (in *instance) createVhost(ctx context.Context, name, userTags string) error {
	if err := in.put(ctx, map[string]string{}, "vhosts", name); err != nil {
		return err
	}
	if err := in.put(ctx, map[string]string{"password": in.PasswordOf(name), "tags": userTags}, "users", name); err != nil {
		return err
	}
	err := in.put(ctx, map[string]string{"configure": ".*", "write": ".*", "read": ".*"}, "permissions", name, name)
	if err != nil || len(in.Nodes) == 1 {
		return err
	}
	// A change is confirmed once a majority has it, so one node may still be behind.
	return daemon.AwaitNodes(ctx, in.serving(), func(_ context.Context, n *daemon.Node) (bool, error) {
		return accepts(in.vhostURL(n, name)), nil
	})
}

// renewVhost deletes a vhost, which closes its connections, and makes it again.
func (in *instance) renewVhost(ctx context.Context, name string) error {
	if err := in.call(ctx, http.MethodDelete, nil, nil, "vhosts", name); err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	return in.createVhost(ctx, name, "")
}
