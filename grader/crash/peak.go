package crash

// Peak is the most that a program had of something at one time.
type Peak struct {
	Count int
	// Event is where it first had so many.
	Event Event
}

// Peaks returns the most channels that were open at once, and the most
// publishes on those that the broker had not yet answered.
func (es Events) Peaks() (channels, unanswered Peak) {
	open := map[*channel]int{} // the unanswered publishes of each
	ended := map[*session]bool{}
	for _, e := range es {
		_, isOpen := open[e.channel]
		switch {
		case e.Kind == OpenChannel && !ended[e.channel.session]: // frames on their way may be recorded after a cut
			open[e.channel] = 0
		case e.Kind == Publish && isOpen:
			open[e.channel]++
		case (e.Kind == Confirm || e.Kind == Refuse) && isOpen:
			open[e.channel] -= len(e.Covers)
		case e.Kind == Cut && e.channel != nil:
			ended[e.channel.session] = true
		}
		total := 0
		for c, count := range open {
			if e.closes(c) {
				delete(open, c)
			} else {
				total += count
			}
		}
		if len(open) > channels.Count {
			channels = Peak{len(open), e}
		}
		if total > unanswered.Count {
			unanswered = Peak{total, e}
		}
	}
	return channels, unanswered
}

// closes reports whether the event ends the channel, its connection or its process.
func (e Event) closes(c *channel) bool {
	switch e.Kind {
	case CloseChannel, BrokerError, Cut, Killed, Exit:
		if e.channel == nil {
			return e.Worker == c.session.worker
		}
		wholeConnection := e.Kind == Cut || e.Wire.Channel == 0
		return e.channel == c || (wholeConnection && e.channel.session == c.session)
	default:
		return false
	}
}
