package crash

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheIndexFindsWhatASearchOfEachMessageWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) Message {
			return Message{
				Name:       rapid.StringMatching(`[ab]-?[12]{0,2}`).Draw(t, "name"),
				Token:      rapid.StringMatching(`(x[12]{1,2})?`).Draw(t, "token"),
				Publishing: amqp091.Publishing{Body: []byte(rapid.StringMatching(`[ax]?`).Draw(t, "body"))},
			}
		}), Message.String).Draw(t, "messages")
		text := rapid.StringMatching(`[abx12 -]{0,12}`).Draw(t, "text")

		var index messageIndex
		var want []int
		for i, m := range messages {
			require.True(t, index.add(m))
			require.False(t, index.add(m), "a copy")
			byName := Mentions(text, m.Name) || (text != "" && text == string(m.Body))
			if (m.Token == "" && byName) || (m.Token != "" && strings.Contains(text, m.Token)) {
				want = append(want, i)
			}
		}
		require.Equal(t, want, index.find(text))
	})
}

func BenchmarkIndex(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		b.Run(fmt.Sprint(size, " messages"), func(b *testing.B) {
			var index messageIndex
			for i := range size {
				index.add(Message{Name: fmt.Sprint("order", i)})
			}
			for b.Loop() {
				index.find(`{"order_id":"order99","amount_cents":1250}`)
			}
		})
	}
}
