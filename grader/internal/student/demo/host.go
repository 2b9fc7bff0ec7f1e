package demo

import (
	"context"
	"net"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// host is a [crash.Host] whose processes run no program: the scenario makes their calls.
type host struct{ latest *process }

func (h *host) Start(command crash.Command) (crash.Process, error) {
	listeners, env, err := command.Listen()
	if err != nil {
		return nil, err
	}
	h.latest = &process{listeners: listeners}
	for _, variable := range env { // on a cluster, the second replaces the first
		if name, urls, _ := strings.Cut(variable, "="); name == crash.BrokerEnv || name == crash.ClusterEnv {
			h.latest.urls = strings.Split(urls, ",")
		}
	}
	h.latest.life, h.latest.end = context.WithCancel(context.Background())
	return h.latest, nil
}

func (*host) Reset() {}
func (*host) Close() {}

// process owns a client's sockets, which close without a word when it ends.
type process struct {
	listeners []net.Listener
	// urls has one for each node. dial uses the first.
	urls []string
	life context.Context
	end  func()
}

func (p *process) Listeners() []net.Listener { return p.listeners }
func (p *process) Terminate()                { p.end() }
func (p *process) Kill()                     { p.end() }

func (p *process) Wait() crash.ExitStatus {
	<-p.life.Done()
	return crash.ExitStatus{}
}

func (p *process) dial() (*amqp.Connection, error) {
	return amqp.DialConfig(p.urls[0], amqp.Config{Dial: func(network, addr string) (net.Conn, error) {
		socket, err := amqp.DefaultDial(patience)(network, addr)
		if err == nil {
			context.AfterFunc(p.life, func() { socket.Close() })
		}
		return socket, err
	}})
}
