package cmake

import (
	"maps"
	"slices"
	"strings"
)

// block is an open if, loop, function or macro.
type block struct {
	heading string
	// before holds the outer value of each variable that the block sets, or nil for an unset one.
	before map[string]*Value
	// routine names a function or macro, and outside holds the variables around its definition.
	routine string
	outside variables
}

func (r *reader) openBlock(c command, args []Value) {
	opened := block{heading: heading(c), before: map[string]*Value{}}
	if (c.name == "function" || c.name == "macro") && len(args) > 0 {
		// The body runs later, when any variable may have changed.
		opened.routine, opened.outside = strings.ToLower(args[0].Text), r.variables
		r.variables = builtinVariables(r.project.Dir)
	}
	r.blocks = append(r.blocks, opened)
	if c.name == "foreach" {
		r.forget(args[:min(len(args), 1)])
	}
}

func heading(c command) string {
	words := make([]string, len(c.args))
	for i, arg := range c.args {
		words[i] = arg.text
	}
	return c.name + "(" + strings.Join(words, " ") + ")"
}

// nextBranch starts from the variables as they were before the if.
func (r *reader) nextBranch(c command) {
	if len(r.blocks) == 0 {
		return
	}
	open := &r.blocks[len(r.blocks)-1]
	first, _, _ := strings.Cut(open.heading, " ... ")
	open.heading = first + " ... " + heading(c)
	for name, value := range open.before {
		if delete(r.variables, name); value != nil {
			r.variables[name] = *value
		}
	}
}

// closeBlock makes all that a block set unknown, as it may not have run.
func (r *reader) closeBlock() {
	if len(r.blocks) == 0 {
		return
	}
	r.nextBranch(command{})
	closed := r.blocks[len(r.blocks)-1]
	r.blocks = r.blocks[:len(r.blocks)-1]
	if closed.outside != nil {
		r.variables, r.routines[closed.routine] = closed.outside, slices.Collect(maps.Keys(closed.before))
	}
	for name := range closed.before {
		r.set(name, unknownVariable(name))
	}
}
