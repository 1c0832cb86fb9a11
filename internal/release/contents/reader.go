package contents

import (
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"sync/atomic"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
)

// Reader opens packages. It reads equal content once, going by the SHA256 of the files that it is given,
// so share one only among trees whose digests were computed. The zero value is ready, and safe for concurrent use.
type Reader struct {
	programs memo[programKey, *Program]
	versions memo[versionKey, string]

	configBytes atomic.Int64
}

// These bound the memory and time that a package of made-up programs can take.
const (
	MaxPrograms    = 1000
	MaxConfigTotal = 16 << 20
)

var errTooManyConfigs = fmt.Errorf("the programs' configs add up to more than %d MiB", MaxConfigTotal>>20)

type programKey struct {
	digest content.Digest
	name   string
}

type versionKey struct {
	digest content.Digest
	side   fomain.Side
}

// Program reads one file of a tree as a binary by itself.
func (r *Reader) Program(tree release.Tree, file content.File) *Program {
	name, known := path.Base(file.Path), KnownOf(file, tree.Manifest)
	shared, err := r.programs.get(programKey{file.SHA256, name}, !file.SHA256.IsZero(), func() (*Program, error) {
		if r.configBytes.Load() > MaxConfigTotal {
			return nil, errTooManyConfigs
		}
		source, err := file.Open()
		if err != nil {
			return nil, err
		}
		defer source.Close()
		program := ReadProgram(name, source.SectionReader, known)
		// A package that was named by itself may still lie in its release.
		if tree.Manifest == nil && (errors.Is(program.Problem, binpatch.ErrAmbiguous) || len(program.BuildNames) > 1) {
			hashed := file
			hashed.SHA256, _ = release.Hash(file)
			program = ReadProgram(name, source.SectionReader, KnownOf(hashed, release.ManifestAbove(file.Where)))
		}
		r.configBytes.Add(int64(len(program.ConfigText)))
		return program, nil
	})
	program := Program{Role: Companion, Problem: err}
	if err == nil {
		program = *shared
	}
	program.File = file
	return &program
}

func (r *Reader) metadataVersion(file content.File, side fomain.Side) (string, error) {
	return r.versions.get(versionKey{file.SHA256, side}, !file.SHA256.IsZero(), func() (version string, err error) {
		err = ReadPack(file, func(pack *fores.Pack) error {
			version, err = MetadataVersion(side, pack)
			return err
		})
		return version, err
	})
}

// ReadPack mounts a pack for the time of a call. Errors name the file.
func ReadPack(file content.File, use func(*fores.Pack) error) error {
	return file.Examine(func(r *io.SectionReader) error {
		pack, err := fores.Open(r, r.Size())
		if err != nil {
			return err
		}
		return use(pack)
	})
}

type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) get(key K, keyIsKnown bool, compute func() (V, error)) (V, error) {
	if !keyIsKnown {
		return compute()
	}
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
