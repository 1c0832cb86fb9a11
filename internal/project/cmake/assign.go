package cmake

import "slices"

// assign applies a command that writes to variables, and ignores any other.
func (r *reader) assign(command string, args []Value) {
	name, values := args[0].Text, args[1:]
	switch command {
	case "project":
		r.set("PROJECT_NAME", args[0])
		r.setDefault("CMAKE_PROJECT_NAME", args[0])
	case "set", "setvalue":
		cache := slices.Index(values, Value{Text: "CACHE"})
		switch {
		case slices.Contains(values, Value{Text: "PARENT_SCOPE"}):
			r.forget(args[:1])
		case cache < 0:
			r.set(name, Join(values, ";"))
		case slices.Contains(values, Value{Text: "FORCE"}):
			r.set(name, Join(values[:cache], ";"))
		default:
			r.setDefault(name, Join(values[:cache], ";"))
		}
	case "setoption":
		r.setDefault(name, Join(values, ";"))
	case "setoptionvalues":
		for pair := range slices.Chunk(args, 2) {
			r.setDefault(pair[0].Text, Join(pair[1:], ""))
		}
	case "appendlist":
		if list := r.variables[name]; list.Text != "" {
			values = append([]Value{list}, values...)
		}
		r.set(name, Join(values, ";"))
	case "list":
		if name == "APPEND" && len(values) > 0 {
			r.assign("appendlist", values)
			return
		}
		r.forget(args)
	case "unset", "string", "math", "file", "cmake_path", "get_filename_component", "execute_process":
		r.forget(args)
	}
}

func (r *reader) set(name string, value Value) {
	if len(r.blocks) > 0 {
		before := r.blocks[len(r.blocks)-1].before
		if _, recorded := before[name]; !recorded {
			before[name] = nil
			if outer, set := r.variables[name]; set {
				before[name] = &outer
			}
		}
	}
	if len(value.Text) > maxValueBytes {
		value = unknownVariable(name)
	}
	r.variables[name] = value
}

func (r *reader) setDefault(name string, value Value) {
	if _, set := r.variables[name]; !set {
		r.set(name, value)
	}
}

// forget makes unknown every variable that a command names, since it may write to it.
func (r *reader) forget(args []Value) {
	for _, arg := range args {
		r.set(arg.Text, unknownVariable(arg.Text))
	}
}
