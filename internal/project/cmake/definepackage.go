package cmake

import "slices"

// Package is one DefinePackage call.
type Package struct {
	Name Value
	// Place is the file and line of the call.
	Place string
	// Within lists the conditions, loops and functions around the call, outermost first.
	Within []string
	// Config is nil without a CONFIG clause.
	Config   *Value
	Binaries []Binary
	Includes []Include
	// Stray holds each run of arguments that is no complete clause.
	Stray []Value
}

// Binary is a BINARY clause.
type Binary struct{ Target, Platform, Arch, Tokens, Postfix Value }

// Include is an INCLUDE clause. Its source starts at FO_OUTPUT_PATH.
type Include struct{ Source, Target Value }

func (r *reader) definePackage(args []Value, place string) Package {
	p := Package{Place: place}
	for _, b := range r.blocks {
		p.Within = append(p.Within, b.heading)
	}
	if len(args) > 0 && !isKeyword(args[0]) {
		p.Name, args = args[0], args[1:]
	}
	for afterBinary := false; len(args) > 0; {
		length := 1 + slices.IndexFunc(args[1:], isKeyword)
		if length == 0 {
			length = len(args)
		}
		used := p.addClause(args[0].Text, args[1:length], afterBinary)
		if used < length {
			p.Stray = append(p.Stray, Join(args[used:length], " "))
		}
		afterBinary, args = args[0].Text == "BINARY" && used == length, args[length:]
	}
	return p
}

func isKeyword(v Value) bool {
	return slices.Contains([]string{"CONFIG", "BINARY", "POSTFIX", "INCLUDE", "OPTION"}, v.Text)
}

// addClause returns how many arguments it understood, the keyword included.
func (p *Package) addClause(keyword string, args []Value, afterBinary bool) int {
	switch {
	case keyword == "CONFIG" && len(args) >= 1:
		p.Config = &args[0]
		return 2
	case keyword == "BINARY" && len(args) >= 4:
		p.Binaries = append(p.Binaries, Binary{Target: args[0], Platform: args[1], Arch: args[2], Tokens: args[3]})
		return 5
	case keyword == "POSTFIX" && len(args) >= 1 && afterBinary:
		p.Binaries[len(p.Binaries)-1].Postfix = args[0]
		return 2
	case keyword == "INCLUDE" && len(args) >= 2:
		p.Includes = append(p.Includes, Include{args[0], args[1]})
		return 3
	case keyword == "OPTION" && len(args) >= 2: // the engine never passes these to its packager
		return 3
	}
	return 0
}
