package project

import (
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/image"
)

// Image makes a server a container image.
const Image Token = "Image"

func (p Package) checkImage(base string) error {
	switch has := p.Tokens.Has; {
	case !has(Image) && base != "":
		return fault.Usagef("base applies only with the Image token")
	case !has(Image):
	case !has(Headless):
		return fault.Usagef("Image runs the headless server, which this package lacks").Hintf("add the Headless token")
	case has(NoRes):
		return fault.Usagef("Image runs the server, which cannot start without its resources").Hintf("remove the NoRes token")
	case len(p.Archs) > 1:
		return fault.Usagef("Image needs exactly one arch").Hintf("declare one package for each arch")
	case base != "":
		_, err := image.ParseBase(base)
		return err
	}
	return nil
}
