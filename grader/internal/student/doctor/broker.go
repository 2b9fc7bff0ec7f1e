package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os/exec"
	"strings"

	"ackbook/grader/crash/servers/broker"
)

// oldestRabbitMQ is the oldest release that the lessons are tested on.
const oldestRabbitMQ = "3.10"

func examineDocker(s broker.Survey) Finding {
	found := Finding{Topic: "Docker", Level: OK}
	switch {
	case s.Kind == broker.KindLocal:
		found.Detail = "Not used: the settings ask for a local RabbitMQ."
	case s.DockerErr == nil && s.HasImage:
		found.Detail = fmt.Sprintf("The engine at %s has %s.", s.DockerEndpoint, s.Image)
	case s.DockerErr == nil:
		found.Detail = fmt.Sprintf("The engine at %s answers. The first check downloads %s.", s.DockerEndpoint, s.Image)
	case s.Kind == broker.KindDocker:
		found.Level = Problem
		found.Detail, found.Cure = dockerTrouble(s)
		found.Cure += fmt.Sprintf(" Or unset %s and %s, to do without Docker.", broker.EnvKind, broker.EnvImage)
	default:
		found.Level = Note
		found.Detail, found.Cure = dockerTrouble(s)
		found.Detail += " Docker is optional."
	}
	return found
}

func dockerTrouble(s broker.Survey) (detail, cure string) {
	const contexts = `"docker context ls" lists your engines, and "docker context use NAME" picks one; DOCKER_HOST overrides both.`
	_, noCommand := exec.LookPath("docker")
	switch {
	case errors.Is(s.DockerErr, broker.ErrRemoteEngine):
		return fmt.Sprintf("The engine at %s is not on a local socket.", s.DockerEndpoint), contexts
	case errors.Is(s.DockerErr, fs.ErrPermission):
		return fmt.Sprintf("You may not use %s.", s.DockerEndpoint), `Run "sudo usermod -aG docker $USER", then log in again.`
	case noCommand != nil:
		return "Not installed.", "To use it, see https://docs.docker.com/get-docker."
	}
	return fmt.Sprintf("No engine answers at %s.", s.DockerEndpoint), "To use Docker, start it. " + contexts
}

func examineRabbitMQ(s broker.Survey) Finding {
	found := Finding{Topic: "RabbitMQ", Level: OK}
	needed := s.Kind == broker.KindLocal || s.Kind == "" && s.DockerErr != nil
	switch {
	case s.LocalErr != nil:
		found.Level, found.Detail = Problem, s.LocalErr.Error()
	case !needed:
		found.Detail = "Runs in Docker, so it need not be installed."
	case s.Version != "" && version.Compare("go"+s.Version, "go"+oldestRabbitMQ) < 0: // numbered as Go is
		found.Level = Note
		found.Detail = fmt.Sprintf("%s, in %s, is older than any that the lessons are tested on.", s.Version, s.Installation)
		found.Cure = fmt.Sprintf("Start Docker, or install %s or later and set %s to its rabbitmq-server.", oldestRabbitMQ, broker.EnvRabbitMQ)
	case s.Installation != "":
		found.Detail = fmt.Sprintf("%s, in %s", cmp.Or(s.Version, "Installed"), s.Installation)
	case s.Installer != "":
		found.Detail = fmt.Sprintf("Not installed. The first check installs it with %s.", s.Installer)
	default:
		found.Level, found.Detail, found.Cure = Problem, "Not installed.", "Run: "+broker.InstallCommand()
	}
	return found
}

func describeFaults(faults []broker.Fault) Finding {
	found := Finding{Topic: "Broker", Level: Note, Cure: "There is nothing to do: the next command that needs it replaces it, and empties its playground."}
	var details []string
	for _, fault := range faults {
		details = append(details, fmt.Sprintf("The %s is faulty: %v.", fault.Role.Name(), fault.Err))
		if fault.Lasting {
			found.Level, found.Cure = Problem, "Make room on the disk that RabbitMQ uses."
		}
	}
	found.Detail = strings.Join(details, " ")
	return found
}

func examineNodes(ctx context.Context, self string) Finding {
	if faults, _ := broker.Faults(ctx); len(faults) > 0 { // Running reports the same errors
		return describeFaults(faults)
	}
	nodes, err := broker.Running(ctx)
	if err != nil {
		return Finding{"Broker", Problem, err.Error(), fmt.Sprintf("Run: %s broker stop", self)}
	}
	var running []string
	for _, node := range nodes {
		if node.Node <= 1 { // a cluster is named once
			running = append(running, fmt.Sprintf("the %s (%s, %s)", node.Role.Name(), node.Kind, node.Version))
		}
	}
	if len(running) == 0 {
		return Finding{Topic: "Broker", Level: OK, Detail: "Not running. It starts when a command needs it."}
	}
	return Finding{Topic: "Broker", Level: OK, Detail: "Running: " + strings.Join(running, " and ") + "."}
}
