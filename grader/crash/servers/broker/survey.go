package broker

import (
	"context"
	"os"
	"path/filepath"
	"regexp"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/install"
)

// Survey is what the machine offers a new node, under the present settings.
type Survey struct {
	// Kind is the kind that the settings insist on, if they do.
	Kind string

	// DockerEndpoint is empty if the settings rule Docker out.
	DockerEndpoint string
	// DockerErr tells why the engine cannot be used.
	DockerErr error
	Image     string
	HasImage  bool

	// Installation is the folder of the RabbitMQ that a local node would run, if there is one.
	Installation string
	// Version is the installation's, if it can be told.
	Version string
	// LocalErr tells why an installation that the settings name cannot be used.
	LocalErr error
	// Installer is the package manager that would install RabbitMQ, if there is one.
	Installer string
}

// Look surveys the machine. It starts, downloads and installs nothing.
func Look(ctx context.Context) (Survey, error) {
	chosen, err := readSettings()
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{Kind: chosen.kind, Image: chosen.image, Installer: install.Manager()}
	if chosen.kind != KindLocal {
		survey.DockerEndpoint = daemon.Endpoint(ctx)
		e, err := daemon.Reach(ctx, survey.DockerEndpoint)
		survey.DockerErr, survey.HasImage = err, err == nil && e.Has(chosen.image)
	}
	scripts, err := chosen.findScripts()
	if survey.LocalErr = err; scripts != "" {
		survey.Installation = filepath.Dir(scripts)
		survey.Version = installedVersion(survey.Installation)
	}
	return survey, nil
}

var coreApplication = regexp.MustCompile(`^rabbit-(\d+\.\d+\.\d+)`)

func installedVersion(installation string) string {
	applications, _ := os.ReadDir(filepath.Join(installation, "plugins"))
	for _, application := range applications {
		if match := coreApplication.FindStringSubmatch(application.Name()); match != nil {
			return match[1]
		}
	}
	return ""
}

// ErrRemoteEngine is the DockerErr of an engine whose loopback may not be this machine's.
var ErrRemoteEngine = daemon.ErrRemoteEngine
