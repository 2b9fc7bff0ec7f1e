package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// maxMessage is the size of the largest statement, argument list or row.
const maxMessage = 16 << 20

// ErrProtocol is wrapped by the error for a connection that the tap cannot follow.
var ErrProtocol = errors.New("not a PostgreSQL connection that can be followed")

// The types of the messages that a program sends.
const (
	typeBind         = 'B'
	typeClose        = 'C'
	typeCopyData     = 'd'
	typeCopyDone     = 'c'
	typeCopyFail     = 'f'
	typeDescribe     = 'D'
	typeExecute      = 'E'
	typeFunctionCall = 'F'
	typeParse        = 'P'
	typeQuery        = 'Q'
	typeSync         = 'S'
)

// The types of the messages that a server sends.
const (
	typeAuthentication  = 'R'
	typeCommandComplete = 'C'
	typeCopyIn          = 'G'
	typeDataRow         = 'D'
	typeEmptyQuery      = 'I'
	typeError           = 'E'
	typeNotification    = 'A'
	typeParseComplete   = '1'
	typePortalSuspended = 's'
	typeReady           = 'Z'
)

// message is a message as it came: type, length and body. It is forwarded
// unchanged, so that the tap need not understand it.
type message []byte

func (m message) kind() byte { return m[0] }

// decode fills in a message of pgproto3's, which may then refer to m.
func (m message) decode(into pgproto3.Message) error {
	if err := into.Decode(m[5:]); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return nil
}

// encode is for the tap's own messages, which are too short to fail.
func encode(m pgproto3.Message) message {
	wire, _ := m.Encode(nil)
	return wire
}

func readMessage(r io.Reader) (message, error) { return readSized(r, 1) }

// readSized reads a header of the given size, a length that counts itself, and the rest.
// It takes memory only as the bytes arrive.
func readSized(r io.Reader, header int) ([]byte, error) {
	var wire bytes.Buffer
	if _, err := io.CopyN(&wire, r, int64(header)+4); err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(wire.Bytes()[header:]))
	if length < 4 || length > maxMessage {
		return nil, fmt.Errorf("%w: a message of %d bytes, where the limit is %d MiB", ErrProtocol, length, maxMessage>>20)
	}
	_, err := io.CopyN(&wire, r, length-4)
	return wire.Bytes(), err
}

// maxText bounds the text that is kept of one statement's arguments, or of its rows.
const maxText = 64 << 10

// appendValues adds the values to text, a line for each way in which one can be read.
func appendValues(text []byte, values [][]byte) []byte {
	for _, value := range values {
		text = appendValue(text, value)
		for _, element := range arrayElements(value) {
			text = appendValue(text, element)
		}
	}
	return text
}

// appendValue also spells out a value that may be a UUID or an integer in binary form.
// Its type is not on the wire with it, but only an ID of the run's own is ever looked for.
func appendValue(text, value []byte) []byte {
	if len(text) >= maxText {
		return text
	}
	text = append(append(text, value[:min(len(value), maxText)]...), '\n')
	switch len(value) {
	case 4:
		text = strconv.AppendUint(text, uint64(binary.BigEndian.Uint32(value)), 10)
	case 8:
		text = strconv.AppendUint(text, binary.BigEndian.Uint64(value), 10)
	case 16:
		text = append(text, pgtype.UUID{Bytes: [16]byte(value), Valid: true}.String()...)
	default:
		return text
	}
	return append(text, '\n')
}

// arrayElements returns nothing unless value is a binary array of one dimension.
func arrayElements(value []byte) (elements [][]byte) {
	const header = 20 // dimensions, flags, type, length and lower bound
	if len(value) < header || binary.BigEndian.Uint32(value) != 1 {
		return nil
	}
	for rest := value[header:]; len(rest) >= 4 && len(elements) < maxText; {
		length := max(0, int(int32(binary.BigEndian.Uint32(rest)))) // NULL is -1
		if rest = rest[4:]; length > len(rest) {
			return nil
		}
		elements, rest = append(elements, rest[:length]), rest[length:]
	}
	return elements
}
