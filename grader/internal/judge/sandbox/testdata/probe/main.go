// Probe stands in for a student's program. It does the one thing that its
// arguments name, always within bounds, and exits 1 with the error if that fails.
// With HOLD set, it first waits for descriptor 3 to close.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const megabyte = 1 << 20

var actions = map[string]func(arg string) error{
	"exit":  func(code string) error { os.Exit(number(code)); return nil },
	"panic": func(string) error { panic("on purpose") },
	"env":   func(string) error { return say(strings.Join(os.Environ(), " ")) },
	"print": func(size string) error {
		fmt.Fprint(os.Stderr, "first ")
		return say(strings.Repeat("x", number(size)))
	},
	"idle": func(string) error { return idle() },
	"tick": func(string) error {
		ticker := time.NewTicker(time.Second)
		go func() {
			for {
				<-ticker.C
			}
		}()
		return idle()
	},
	"spin": func(string) error {
		spinning := make(chan struct{})
		go func() {
			for close(spinning); ; {
			}
		}()
		<-spinning
		return idle()
	},
	"graceful": func(string) error {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		fmt.Println("ready")
		<-stop
		return say("stopping")
	},
	"shop": func(string) error {
		conn, err := net.FileConn(os.NewFile(3, "shop"))
		if err != nil {
			return err
		}
		return echo(conn)
	},
	"endpoint": func(string) error { return dial("tcp", os.Getenv("ENDPOINT")) },
	"tcp":      func(addr string) error { return dial("tcp", addr) },
	"unix":     func(addr string) error { return dial("unix", addr) },
	"read": func(path string) error {
		data, err := os.ReadFile(path)
		fmt.Print(string(data))
		return err
	},
	"write":  func(path string) error { return os.WriteFile(path, []byte("written"), 0o644) },
	"remove": os.Remove,
	"signal": func(pid string) error { return syscall.Kill(number(pid), syscall.SIGTERM) },
	"spawn":  func(string) error { return spawn(false) },
	"daemon": func(string) error { return spawn(true) },
	"linger": func(string) error { _, err := io.Copy(io.Discard, os.NewFile(3, "leash")); return err },
	"allocate": func(megabytes string) error {
		runtime.KeepAlive(make([]byte, number(megabytes)*megabyte))
		return nil
	},
	"grow": func(megabytes string) error {
		var kept [][]byte
		for range number(megabytes) {
			kept = append(kept, make([]byte, megabyte))
		}
		runtime.KeepAlive(kept)
		return nil
	},
	"threads": func(count string) error {
		for range number(count) {
			locked := make(chan bool)
			go func() {
				runtime.LockOSThread()
				close(locked)
				select {}
			}()
			<-locked
		}
		return nil
	},
	"descriptors": func(count string) error {
		return repeat(count, func(string) error { _, err := syscall.Dup(1); return err })
	},
	"bigfile": func(megabytes string) error {
		return os.WriteFile("big", make([]byte, number(megabytes)*megabyte), 0o644)
	},
	"fill": func(megabytes string) error {
		return repeat(megabytes, func(name string) error { return os.WriteFile(name, make([]byte, megabyte), 0o644) })
	},
	"litter": func(count string) error {
		if err := repeat(count, func(name string) error { return os.WriteFile(name, nil, 0o644) }); err != nil {
			return err
		}
		return idle()
	},
}

func main() {
	if os.Getenv("HOLD") != "" {
		_ = actions["linger"]("")
	}
	if err := actions[os.Args[1]](strings.Join(os.Args[2:], " ")); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

func say(line string) error {
	_, err := fmt.Println(line)
	return err
}

func idle() error {
	fmt.Println("ready")
	time.Sleep(time.Minute)
	return say("nobody stopped me")
}

func repeat(count string, do func(name string) error) error {
	for i := range number(count) {
		if err := do(strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return nil
}

func dial(network, addr string) error {
	conn, err := net.Dial(network, addr)
	if err == nil {
		_, err = fmt.Fprintln(conn, "hello")
	}
	return err
}

func echo(conn net.Conn) error {
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil {
		_, err = io.WriteString(conn, line)
	}
	return err
}

// spawn leaves a child that holds the output open until descriptor 3 is closed.
func spawn(ownSession bool) error {
	cmd := exec.Command(os.Args[0], "linger")
	cmd.Stdout, cmd.ExtraFiles = os.Stdout, []*os.File{os.NewFile(3, "leash")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: ownSession}
	if err := cmd.Start(); err != nil {
		return err
	}
	return say("spawned")
}
