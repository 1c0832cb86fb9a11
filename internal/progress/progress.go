// Package progress is how a workflow tells the user what it is doing.
package progress

// Reporter receives messages and byte counts. It is safe for concurrent use.
type Reporter interface {
	// Warnf reports something that is probably a mistake. It is shown even with --quiet.
	Warnf(format string, args ...any)
	// Infof reports a step or a decision.
	Infof(format string, args ...any)
	// Debugf reports detail that only --verbose shows.
	Debugf(format string, args ...any)
	// Start begins a task of totalBytes, which is 0 when unknown.
	Start(label string, totalBytes int64) Task
}

// Task is one piece of running work.
type Task interface {
	Add(bytes int64)
	Done()
}

// Silent is a Reporter, and its Task, that shows nothing.
type Silent struct{}

func (Silent) Warnf(string, ...any)     {}
func (Silent) Infof(string, ...any)     {}
func (Silent) Debugf(string, ...any)    {}
func (Silent) Start(string, int64) Task { return Silent{} }
func (Silent) Add(int64)                {}
func (Silent) Done()                    {}
