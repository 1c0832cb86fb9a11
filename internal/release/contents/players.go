package contents

import (
	"slices"

	"github.com/fopack/fopack/postfix"
)

// Player is one program that players start, on one kind of machine. A universal binary makes one for each slice.
type Player struct {
	Package *Package
	// Host is the program. On Web and Android, and in a package without a host, it is the runtime.
	Host *Program
	// Target is what it tells a server that it runs on, or "" for a machine that the engine does not know.
	Target string
}

// Players lists those of a client package.
func (p *Package) Players() (players []Player) {
	for _, program := range p.Programs {
		if program.Patched == nil || program.Role != p.Main.Role || program.Role != Host && program.Role != Runtime {
			continue
		}
		for _, target := range p.TargetsOf(program) {
			players = append(players, Player{p, program, target})
		}
	}
	return players
}

// TargetsOf returns the update targets under which a client's binary asks a server for files. There is at least one.
func (p *Package) TargetsOf(program *Program) []string {
	if host := p.HostOf(program); len(program.UpdateTargets) == 0 && host != nil {
		program = host
	}
	if len(program.UpdateTargets) == 0 {
		return []string{""}
	}
	return slices.Clone(program.UpdateTargets)
}

// Updates reports whether the engine's updater serves the player. A desktop library that ships without a host is never updated.
func (p Player) Updates() bool {
	return p.Target != "" && (p.Host.Role == Host || !p.Platform().IsDesktop())
}

// Platform is the system of Target.
func (p Player) Platform() postfix.Platform {
	platform, _, _ := postfix.ParseUpdateTarget(p.Target)
	return platform
}

// IsSame reports whether two versions are for the same player.
func (p Player) IsSame(other Player) bool {
	return p.Host.BuildName == other.Host.BuildName && p.Target == other.Target
}
