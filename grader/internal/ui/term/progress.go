package term

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ackbook/grader/internal/safetext"
)

const (
	frameEvery = 120 * time.Millisecond
	// reminderEvery is how long a screen that cannot redraw is left silent.
	reminderEvery = 15 * time.Second
	// noteLasts is about as long as the lab waits for a program that has stalled.
	noteLasts = 3 * time.Second
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Progress shows that a long wait is alive: by a spinner on a terminal, and
// elsewhere by a line now and then. It is safe for concurrent use.
type Progress struct {
	screen Screen
	stop   chan struct{}

	mu       sync.Mutex
	status   string // empty while paused
	note     string // shown in place of the status, since noted
	noted    time.Time
	said     []string
	started  time.Time
	lastLine time.Time
	drawn    bool
	stopped  bool
}

// NewProgress starts to show progress on w, which is standard error as a rule.
// Work that ends at once shows nothing. Call Stop before writing anything else.
func NewProgress(w io.Writer) *Progress { return startProgress(New(w)) }

func startProgress(screen Screen) *Progress {
	now := time.Now()
	p := &Progress{screen: screen, started: now, lastLine: now, status: "Working", stop: make(chan struct{})}
	go func() {
		ticker := time.NewTicker(frameEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.tick()
			case <-p.stop:
				return
			}
		}
	}()
	return p
}

// Say writes a line that stays, such as the news that RabbitMQ is being installed.
// What several checks say in one wait is written once, and a grader command after
// "run: " is made to work as typed.
func (p *Progress) Say(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Contains(p.said, message) {
		return
	}
	p.said = append(p.said, message)
	p.above(func() {
		p.screen.Paragraph("", safetext.Text(strings.ReplaceAll(message, "run: grader ", "run: "+Self()+" ")))
	})
}

// Above lets write put lines above the spinner, on this or another stream of the same terminal.
func (p *Progress) Above(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.above(write)
}

func (p *Progress) above(write func()) {
	p.erase()
	write()
	p.note, p.lastLine = "", time.Now()
}

// Note shows passing news at once: in the spinner for a few seconds, or where there is none, as a line.
func (p *Progress) Note(note string) {
	note = safetext.Line(note, 2*MaxWidth)
	if !p.screen.Styled {
		p.Say(note)
		return
	}
	p.mu.Lock()
	p.note, p.noted = note, time.Now()
	p.mu.Unlock()
	p.tick()
}

// Status names what is being waited for. The next status replaces it.
func (p *Progress) Status(status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status == "" {
		p.started, p.lastLine = time.Now(), time.Now()
	}
	p.status, p.note = safetext.Line(status, MaxWidth), ""
}

// Pause takes the spinner away until the next Status, which starts the clock again.
func (p *Progress) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.said = "", nil
	p.erase()
}

// Stop takes the spinner away. It may be called more than once.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		p.stopped = true
		close(p.stop)
		p.erase()
	}
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	waited := time.Since(p.started)
	clock := fmt.Sprintf(" (%d s)", int(waited.Seconds()))
	status := p.status
	if p.note != "" && time.Since(p.noted) < noteLasts {
		status = p.note
	}
	line := Clip(status, p.screen.Width-len(clock)-3) + clock
	switch {
	case p.stopped || p.status == "":
	case p.screen.Styled:
		frame := spinner[int(waited/frameEvery)%len(spinner)]
		p.screen.Printf("\r%c %s%s", frame, p.screen.Paint(Faint, line), ansi.EraseLineRight)
		p.drawn = true
	case time.Since(p.lastLine) >= reminderEvery:
		p.screen.Println(line)
		p.lastLine = time.Now()
	}
}

func (p *Progress) erase() {
	if p.drawn {
		p.screen.Printf("\r%s", ansi.EraseLineRight)
		p.drawn = false
	}
}
