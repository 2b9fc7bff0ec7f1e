package lab

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/judge/verdict"
)

// Trial is a scenario, and the faults to play it with.
type Trial struct {
	scenario func(*Run)
	faults   []crash.Faults
	optional bool
	// outage is zero unless the scenario begins one.
	outage broker.Outage
}

// OrNoPoints is for a call that a right program need not make. Such a program passes if it passes undisturbed.
func (t Trial) OrNoPoints() Trial {
	t.optional = true
	return t
}

// Play plays the scenario once.
func Play(scenario func(*Run)) Trial { return Trial{scenario: scenario} }

// Explore plays the scenario undisturbed, and then once with each fault at each point that it passed.
func Explore(scenario func(*Run), faults ...crash.Faults) Trial {
	return Trial{scenario: scenario, faults: faults}
}

// Kills kills the program before and after each job, statement, commit, publish and ack,
// at one point in each run. A fresh process takes over, with the same arguments, or none if it is a Producer.
func Kills(scenario func(*Run)) Trial { return Explore(scenario, crash.Kills()) }

// Cuts cuts the connection at each step of setting it up, and before and after each
// delivery, publish, confirm and ack.
func Cuts(scenario func(*Run)) Trial { return Explore(scenario, crash.Cuts()) }

// Errors makes each call of the given kinds fail once, and twice in a row. The shop
// fails with shop.ErrBusy. A publish is nacked, and in another run reaches no queue.
func Errors(scenario func(*Run), kinds ...Kind) Trial {
	return Explore(scenario, crash.Errors(kinds...))
}

// Outages makes each call of the given kinds fail 30 times in a row, or for 12 seconds.
// If the kinds include Publish, it adds [LateAnswers].
func Outages(scenario func(*Run), kinds ...Kind) Trial {
	return Explore(scenario, crash.Outages(kinds...))
}

// LateAnswers has the broker take 6 seconds to nack each publish.
func LateAnswers(scenario func(*Run)) Trial { return Explore(scenario, crash.LateAnswers()) }

// During plays the scenario once, on a broker that has the outage when the scenario calls BeginOutage.
// An outage takes seconds, so the trial belongs in a long check.
func During(outage broker.Outage, scenario func(*Run)) Trial {
	return Trial{scenario: scenario, outage: outage}
}

// judge plays the trials side by side.
func (l *Lesson) judge(name string, trials []Trial, long bool) verdict.Check {
	results := make([]crash.Result, len(trials))
	var all sync.WaitGroup
	for i, trial := range trials {
		scenario := func(played *crash.Run) {
			r := newRun(played, l.random(name), l.params.EndsByItself)
			r.OnFailure(func(failed crash.Result) { l.tellFirstFailure(name, failed) })
			if !long {
				r.OnStall(l.tellStall)
			}
			trial.scenario(r)
			r.RequireRunning()
		}
		all.Go(func() {
			switch engine, err := l.engineFor(trial.outage, long); {
			case err != nil:
				results[i].Err = err
			case trial.faults == nil:
				results[i] = engine.Play(scenario)
			default:
				results[i] = engine.Explore(scenario, trial.faults...)
			}
			if trial.optional && errors.Is(results[i].Err, crash.ErrNoPoints) {
				results[i] = crash.Result{}
			}
		})
	}
	all.Wait()
	return l.verdict(name, results)
}

// verdict tells of the first trial that did not pass or, if all did, of them all.
func (l *Lesson) verdict(name string, results []crash.Result) verdict.Check {
	if len(results) == 0 {
		results = []crash.Result{{Err: crash.ErrScenario}}
	}
	if i := slices.IndexFunc(results, func(r crash.Result) bool { return r.Err != nil }); i >= 0 {
		return verdict.Check{Name: name, Status: verdict.Ungraded, Message: "The lab could not judge: " + results[i].Err.Error()}
	}
	check := verdict.Check{Name: name, Status: verdict.Pass}
	var remarks []string
	var why string
	for _, result := range results {
		if f := result.Failure; f != nil {
			return verdict.Check{
				Name: name, Status: verdict.Fail, Step: l.steps[f.Topic], Message: f.String(),
				Timeline: result.Timeline, Crashes: result.Crashes, Output: result.Output,
			}
		}
		if result.Remark.What != "" {
			remarks = append(remarks, result.Remark.What)
		}
		if check.Timeline == nil {
			check.Timeline, check.Output, why = result.Timeline, result.Output, result.Remark.Why
		}
		check.Crashes = append(check.Crashes, result.Crashes...)
	}
	check.Message = Finding{What: strings.Join(remarks, " "), Why: why}.String()
	return check
}

// random gives every run of one check the same inputs, and each check its own.
func (l *Lesson) random(check string) *rand.Rand {
	var stream uint64
	for _, b := range []byte(check) {
		stream = stream*31 + uint64(b)
	}
	return rand.New(rand.NewPCG(uint64(l.setup.Seed), stream))
}
