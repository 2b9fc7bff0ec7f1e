package term

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOnlyATerminalIsStyled(t *testing.T) {
	assert.Equal(t, "ok", New(&bytes.Buffer{}).Paint(Green, "ok"))
	assert.Equal(t, "\x1b[32mok\x1b[m", Screen{Styled: true}.Paint(Green, "ok"))
}

func TestWrapHangsUnderItsPrefixAndKeepsNamesWhole(t *testing.T) {
	got := Wrap("1. ", "read docs/lessons/02-manual-ack.md now\n\n  then ack task-2 and task-3", 20)
	assert.Equal(t, `1. read
   docs/lessons/02-manual-ack.md
   now

     then ack task-2
     and task-3`, got)
}

func TestWrapKeepsEveryWordAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([a-zé世-]{1,8}[ \n]{1,3}){0,40}`).Draw(t, "text")
		width := rapid.IntRange(22, 80).Draw(t, "width")
		got := Wrap("  ", text, width)
		assert.Equal(t, strings.Fields(text), strings.Fields(got))
		for line := range strings.SplitSeq(got, "\n") {
			assert.LessOrEqual(t, Width(line), width)
		}
	})
}

func TestAPlainScreenIsRemindedOfALongWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		progress := NewProgress(&out)
		progress.Say("Installing\x1b[2J")
		progress.Say("Installing\x1b[2J")
		progress.Status("Checking 02")
		time.Sleep(reminderEvery + time.Second)
		progress.Stop()
		assert.Equal(t, "Installing\\x1b[2J\nChecking 02 (15 s)\n", out.String())
	})
}

func TestTheSpinnerIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		progress := startProgress(Screen{Writer: &out, Styled: true, Width: MaxWidth})
		time.Sleep(time.Second)
		progress.Stop()
		progress.Stop()
		assert.Contains(t, out.String(), "Working")
		assert.True(t, strings.HasSuffix(out.String(), "\r\x1b[K"))
	})
}

func TestANoteShowsAtOnceAndPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var styled, plain bytes.Buffer
		spinning, piped := startProgress(Screen{Writer: &styled, Styled: true, Width: MaxWidth}), NewProgress(&plain)
		for _, progress := range []*Progress{spinning, piped, piped} {
			progress.Note("Waiting for\x1b[2J")
		}
		assert.Contains(t, styled.String(), `Waiting for\x1b[2J`)
		time.Sleep(noteLasts + time.Second)
		spinning.Stop()
		piped.Stop()
		assert.Greater(t, strings.LastIndex(styled.String(), "Working"), strings.LastIndex(styled.String(), "Waiting"))
		assert.Equal(t, "Waiting for\\x1b[2J\n", plain.String())
	})
}

func TestConfirmTakesOnlyYes(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "yep\n": false, "": false} {
		got, err := NewAsker(strings.NewReader(answer), io.Discard).Confirm(t.Context(), "Sure?")
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", answer)
	}
}

func TestAQuestionEndsOnInterrupt(t *testing.T) {
	in, silent := io.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := NewAsker(in, io.Discard).Line(ctx, "> ")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	for _, word := range []string{"bin/grader", "my course", "Zoë O'Neil", "$HOME; *", ""} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+Quote(word)).Output()
		require.NoError(t, err)
		assert.Equal(t, word, string(out))
	}
}

func TestSelfWorksAsTyped(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	for started, want := range map[string]string{
		"bin/grader":                       "bin/grader",
		"/my course/bin/grader":            "'/my course/bin/grader'",
		"/tmp/go-build123/b001/exe/grader": "go run ackbook/grader",
		"/cache/go-build/ab/" + strings.Repeat("ab", 32) + "-d/grader": "go run ackbook/grader",
	} {
		os.Args = []string{started}
		assert.Equal(t, want, Self())
	}
}
