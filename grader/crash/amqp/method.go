package amqp

import (
	"encoding/binary"
	"slices"
)

// Kind is a method's class and number, as on the wire.
type Kind uint32

// The methods that the tap and its users tell apart. All others pass undecoded.
const (
	Heartbeat Kind = 0 // a frame of its own, and no method

	connectionStartOK Kind = 10<<16 | 11
	ConnectionOpen    Kind = 10<<16 | 40
	ConnectionClose   Kind = 10<<16 | 50
	ConnectionCloseOK Kind = 10<<16 | 51
	ConnectionBlocked Kind = 10<<16 | 60
	ChannelOpen       Kind = 20<<16 | 10
	ChannelClose      Kind = 20<<16 | 40
	ChannelCloseOK    Kind = 20<<16 | 41
	ExchangeDeclare   Kind = 40<<16 | 10
	ExchangeBind      Kind = 40<<16 | 30
	QueueDeclare      Kind = 50<<16 | 10
	QueueDeclareOK    Kind = 50<<16 | 11
	QueueBind         Kind = 50<<16 | 20
	QueuePurge        Kind = 50<<16 | 30
	QueueDelete       Kind = 50<<16 | 40
	Qos               Kind = 60<<16 | 10
	Consume           Kind = 60<<16 | 20
	ConsumeOK         Kind = 60<<16 | 21
	Cancel            Kind = 60<<16 | 30
	CancelOK          Kind = 60<<16 | 31
	Publish           Kind = 60<<16 | 40
	Return            Kind = 60<<16 | 50
	Deliver           Kind = 60<<16 | 60
	Get               Kind = 60<<16 | 70
	GetOK             Kind = 60<<16 | 71
	GetEmpty          Kind = 60<<16 | 72
	Ack               Kind = 60<<16 | 80 // from the broker, a publisher confirm
	Reject            Kind = 60<<16 | 90
	Recover           Kind = 60<<16 | 110
	Nack              Kind = 60<<16 | 120 // from the broker, a refused publish
	ConfirmSelect     Kind = 85<<16 | 10
	TxSelect          Kind = 90<<16 | 10
	TxCommit          Kind = 90<<16 | 20
	TxRollback        Kind = 90<<16 | 30
)

// CarriesMessage reports whether properties and a body follow the method.
func (k Kind) CarriesMessage() bool { return k == Publish || k == Return || k == Deliver || k == GetOK }

// Method is one AMQP method, with its message if it carries one. Fields that
// its Kind does not have are zero.
type Method struct {
	Kind    Kind
	Channel uint16

	Queue, Exchange, RoutingKey string
	ExchangeType                string
	ConsumerTag                 string
	Tag                         uint64
	Prefetch                    int
	// ReplyCode and ReplyText say why a channel was closed or a message returned.
	ReplyCode int
	ReplyText string

	Passive, Durable, Exclusive, AutoDelete bool
	AutoAck, Global, NoWait                 bool
	Mandatory, Redelivered                  bool
	Multiple, Requeue                       bool

	// Arguments is a queue's or an exchange's table as it is encoded, for [ReadTable].
	Arguments string

	MessageID, CorrelationID, ContentType string
	Persistent                            bool
	// Expiration is the message's time to live in milliseconds, if it has one.
	Expiration string
	// Headers is the message's table as it is encoded, for [ReadTable].
	Headers string
	Body    []byte

	// wire is every frame of the method, to be forwarded as it came.
	wire []byte
}

// SetExchange changes the exchange that a Publish or a Return names.
func (m *Method) SetExchange(name string) {
	const kind, number = 4, 2
	end := frameStart + int(binary.BigEndian.Uint32(m.wire[3:])) + 1
	payload := frame(m.wire[:end]).payload()
	at := kind + number
	if m.Kind == Return {
		at += 1 + len(m.ReplyText)
	}
	payload = slices.Concat(payload[:at], shortString(name), payload[at+1+len(m.Exchange):])
	m.Exchange, m.wire = name, append(newFrame(frameMethod, m.Channel, payload), m.wire[end:]...)
}

// decodeArguments reads the fields of a method frame that follow its Kind.
func (m *Method) decodeArguments(f *fields) {
	const reserved = 2
	switch m.Kind {
	case ConnectionClose, ChannelClose:
		m.ReplyCode, m.ReplyText = int(f.number(2)), f.shortString()
	case ExchangeDeclare:
		f.take(reserved)
		m.Exchange, m.ExchangeType = f.shortString(), f.shortString()
		f.bits(&m.Passive, &m.Durable, &m.AutoDelete, nil, &m.NoWait)
		m.Arguments = f.longString()
	case QueueDeclare:
		f.take(reserved)
		m.Queue = f.shortString()
		f.bits(&m.Passive, &m.Durable, &m.Exclusive, &m.AutoDelete, &m.NoWait)
		m.Arguments = f.longString()
	case QueueDeclareOK:
		m.Queue = f.shortString()
	case QueuePurge, QueueDelete:
		f.take(reserved)
		m.Queue = f.shortString()
	case ConnectionBlocked:
		m.ReplyText = f.shortString()
	case QueueBind:
		f.take(reserved)
		m.Queue, m.Exchange, m.RoutingKey = f.shortString(), f.shortString(), f.shortString()
		f.bits(&m.NoWait)
	case Qos:
		f.take(4) // a limit in bytes, which RabbitMQ does not have
		m.Prefetch = int(f.number(2))
		f.bits(&m.Global)
	case Consume:
		f.take(reserved)
		m.Queue, m.ConsumerTag = f.shortString(), f.shortString()
		f.bits(nil, &m.AutoAck, &m.Exclusive, &m.NoWait)
	case ConsumeOK:
		m.ConsumerTag = f.shortString()
	case Cancel:
		m.ConsumerTag = f.shortString()
		f.bits(&m.NoWait)
	case ConfirmSelect:
		f.bits(&m.NoWait)
	case Publish:
		f.take(reserved)
		m.Exchange, m.RoutingKey = f.shortString(), f.shortString()
		f.bits(&m.Mandatory)
	case Return:
		m.ReplyCode, m.ReplyText = int(f.number(2)), f.shortString()
		m.Exchange, m.RoutingKey = f.shortString(), f.shortString()
	case Deliver:
		m.ConsumerTag = f.shortString()
		fallthrough
	case GetOK:
		m.Tag = f.number(8)
		f.bits(&m.Redelivered)
		m.Exchange, m.RoutingKey = f.shortString(), f.shortString()
	case Get:
		f.take(reserved)
		m.Queue = f.shortString()
		f.bits(&m.AutoAck)
	case Ack, Nack:
		m.Tag = f.number(8)
		f.bits(&m.Multiple, &m.Requeue)
	case Reject:
		m.Tag = f.number(8)
		f.bits(&m.Requeue)
	}
}

// decodeProperties reads a content header, and returns the size of the body to come.
func (m *Method) decodeProperties(f *fields) (bodySize uint64) {
	const persistent = 2
	f.take(4) // class and weight
	bodySize = f.number(8)
	present := f.number(2)
	// The properties in wire order, as far as the last that matters here.
	for i, read := range []func(){
		func() { m.ContentType = f.shortString() },
		func() { f.shortString() }, // content encoding
		func() { m.Headers = f.longString() },
		func() { m.Persistent = f.number(1) == persistent },
		func() { f.number(1) }, // priority
		func() { m.CorrelationID = f.shortString() },
		func() { f.shortString() }, // reply to
		func() { m.Expiration = f.shortString() },
		func() { m.MessageID = f.shortString() },
	} {
		if present&(0x8000>>i) != 0 {
			read()
		}
	}
	return bodySize
}
