package pack

import (
	"testing"

	"github.com/fopack/fopack/internal/demo/sample"
)

func TestPortableRefusesWhatWouldNotStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Engine: true}, "Client Linux x64 AppImage")
	f.request.Profile.Linux.Sysroot, f.request.Profile.Linux.CASetting = f.path("Output"), "a\nentry=b"
	f.refuses("would take the bundled loader for the program", "is linked statically", "has no CA bundle", "the CA setting is", "PortableTools.json: cannot be read")

	f.request.Project.Engine, f.request.Profile.Linux.Sysroot = "", f.path("nowhere")
	f.refuses("an engine of the classic layout", "the sysroot is not a directory", "no engine's checkout to pin one")
}
