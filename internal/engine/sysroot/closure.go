package sysroot

import (
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
)

// Closure is all that a package's programs load and do not bring. Each file is the system's, unchanged, and none is a link.
type Closure struct {
	// Loader lies at the path that the programs name. It is zero, and so is all else, if they are static.
	Loader content.File
	// Libraries lie where they were found, under the names that they are asked for by.
	Libraries []content.File
	// Beside go next to the programs: the extra libraries, and copies of companions that are asked for by another name.
	Beside []content.File
	// Converts says that something calls iconv_open, for which the C library loads its Converters.
	Converts bool
	// Fixed names the files that look in a directory of the machine first, which no library path overrides.
	Fixed error
}

// Dirs returns the directories of the Libraries, sorted.
func (c Closure) Dirs() (dirs []string) {
	for _, library := range c.Libraries {
		dirs = append(dirs, path.Dir(library.Path))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// object is an ELF file that gets loaded.
type object struct {
	binpatch.Linkage
	file     content.File
	dirs     []string // of the system, from its run paths
	converts bool
}

// IsELF tells an ELF file by its first bytes.
func IsELF(file content.File) bool {
	magic := make([]byte, 4)
	return file.Read(func(r *content.Reader) error {
		_, err := io.ReadFull(r, magic)
		return err
	}) == nil && string(magic) == "\x7fELF"
}

func readObject(file content.File) (*object, error) {
	o := &object{file: file}
	return o, file.Examine(func(r *io.SectionReader) error {
		image, err := binpatch.Open(r, r.Size())
		if err != nil || image.Format != binpatch.ELF {
			return errors.Join(err, fault.Inputf("is not an ELF file that can be loaded"))
		}
		all, err := image.Linkage(r)
		if err == nil {
			o.converts = slices.ContainsFunc(all[0].Imports, func(symbol binpatch.Import) bool { return symbol.Name == "iconv_open" })
			o.Linkage, o.Imports, o.Exports = all[0], nil, nil
		}
		return err
	})
}

type closer struct {
	*Root
	Closure
	loaded   map[string]*object // by the name that it is asked for by
	queue    []*object
	problems []error
}

// Closure works out what the ELF files of a package need, with the extra libraries that they open while they run.
// An extra one is a name, or the path of a file on this machine. Plugins are files of the system whose needs count too.
func (r *Root) Closure(own []content.File, extra []string, plugins ...content.File) (Closure, error) {
	c := &closer{Root: r, loaded: map[string]*object{}}
	for _, file := range slices.Concat(own, plugins) {
		if o := c.read(file); o != nil {
			c.add(path.Base(file.Path), o)
		}
	}
	if c.findLoader(c.queue[:min(len(own), len(c.queue))]); c.Loader.Path == "" {
		return Closure{}, errors.Join(c.problems...)
	}
	for _, name := range extra {
		c.addExtra(name)
	}
	// The C library opens these itself, to find hosts and to end threads.
	for _, name := range []string{"libgcc_s.so.1", "libnss_dns.so.2", "libnss_files.so.2"} {
		if o := c.find(name, nil); o != nil && c.loaded[name] == nil {
			c.Libraries = append(c.Libraries, c.add(name, o))
		}
	}
	for i := 0; i < len(c.queue); i++ {
		for _, need := range c.queue[i].Needs {
			c.meet(c.queue[i], need)
		}
	}
	content.Sort(c.Libraries)
	content.Sort(c.Beside)
	return c.Closure, errors.Join(c.problems...)
}

func (c *closer) failf(format string, args ...any) {
	c.problems = append(c.problems, fault.Inputf(format, args...).
		Hintf("install it in %s, or name the system that the game was built on with linux.sysroot or -linux-sysroot", c.dir))
}

func (c *closer) read(file content.File) *object {
	o, err := readObject(file)
	if err == nil && o.Machine != c.machine {
		err = fault.Inputf("%s: is built for %s, expected %s", file.Where, o.Machine, c.machine)
	}
	if err != nil {
		c.problems = append(c.problems, err)
		return nil
	}
	return o
}

func (c *closer) add(name string, o *object) content.File {
	c.loaded[name], c.queue, c.Converts = o, append(c.queue, o), c.Converts || o.converts
	for _, dir := range o.RunPaths {
		dir = strings.ReplaceAll(dir, "${ORIGIN}", "$ORIGIN")
		below, relative := strings.CutPrefix(dir, "$ORIGIN")
		if relative {
			dir = path.Dir(o.file.Path) + "/" + below
		} else if o.InheritedRunPaths {
			c.Fixed = errors.Join(c.Fixed, fault.Inputf("%s: has the DT_RPATH %q, so it would load a player's libraries before the bundled ones", o.file.Where, dir).
				Hintf("link it with -Wl,--enable-new-dtags, or remove the path with patchelf --remove-rpath"))
		}
		o.dirs = append(o.dirs, inside(dir))
	}
	return o.file
}

func (c *closer) findLoader(own []*object) {
	var program *object
	for _, o := range own {
		if o.Interpreter == "" {
			continue
		}
		if program != nil && o.Interpreter != program.Interpreter {
			c.problems = append(c.problems, fault.Inputf("%s: names the loader %s, and %s names %s", o.file.Where, o.Interpreter, program.file.Where, program.Interpreter))
		}
		program = o
	}
	if program == nil {
		return
	}
	file, err := c.File(program.Interpreter)
	if err != nil {
		c.failf("%s: needs the loader %s, which the sysroot lacks", program.file.Where, program.Interpreter)
	} else if loader := c.read(file); loader != nil {
		c.Loader, c.loaded[loader.Name] = c.add(path.Base(file.Path), loader), loader
		c.Loader.Executable = true
	}
}

// find passes over what is for another machine or is no library, as the loader does.
func (c *closer) find(name string, first []string) *object {
	for _, dir := range slices.Concat(first, c.search) {
		if file, err := c.File(path.Join(dir, name)); err == nil {
			if o, err := readObject(file); err == nil && o.Machine == c.machine {
				return o
			}
		}
	}
	return nil
}

func (c *closer) addExtra(given string) {
	name := filepath.Base(given)
	var o *object
	if name != given {
		file, err := content.Stat(name, given)
		if err != nil {
			c.problems = append(c.problems, fault.Inputf("the extra library cannot be read: %w", err))
			return
		}
		o = c.read(file)
	} else if c.loaded[name] != nil {
		return
	} else if o = c.find(name, nil); o == nil {
		c.failf("%s: is opened while the program runs, and the sysroot lacks it for %s", name, c.machine)
	}
	if o == nil {
		return
	}
	for _, name := range []string{name, o.Name} {
		if earlier := c.loaded[name]; earlier != nil && !sameBytes(earlier.file, o.file) {
			c.problems = append(c.problems, fault.Inputf("%s: differs from %s, and both are loaded as %s", o.file.Where, earlier.file.Where, name))
		} else if earlier == nil && name != "" && !strings.Contains(name, "/") {
			c.Beside = append(c.Beside, c.add(name, o).Named(name))
		}
	}
}

func sameBytes(a, b content.File) bool {
	a, aErr := a.Hashed()
	b, bErr := b.Hashed()
	return aErr == nil && bErr == nil && a.SHA256 == b.SHA256
}

func (c *closer) meet(user *object, need binpatch.Need) {
	if strings.Contains(need.Name, "/") {
		c.problems = append(c.problems, fault.Inputf("%s: needs %s by its path, which other machines do not have", user.file.Where, need.Name).
			Hintf("give that library a soname, and link again"))
		return
	}
	library, sought := c.loaded[need.Name]
	if !sought {
		library = c.load(need.Name, user)
	}
	if library == nil {
		return
	}
	missing := slices.DeleteFunc(slices.Clone(need.Versions), func(version string) bool { return slices.Contains(library.Versions, version) })
	if len(missing) > 0 {
		c.problems = append(c.problems, fault.Inputf("%s: needs %s of %s, and %s is too old for that", user.file.Where, strings.Join(missing, ", "), need.Name, library.file.Where).
			Hintf("name the system that the game was built on, or a newer one, with linux.sysroot or -linux-sysroot"))
	}
}

func (c *closer) load(name string, user *object) *object {
	isCompanion := func(o *object) bool { return o.Name == name && !strings.Contains(o.file.Path, "/") }
	if i := slices.IndexFunc(c.queue, isCompanion); i >= 0 {
		c.loaded[name], c.Beside = c.queue[i], append(c.Beside, c.queue[i].file.Named(name))
		return c.queue[i]
	}
	library := c.find(name, user.dirs)
	if c.loaded[name] = library; library == nil {
		c.failf("%s: needs %s, which is neither beside it nor in the sysroot", user.file.Where, name)
		return nil
	}
	if c.Libraries = append(c.Libraries, c.add(name, library)); user.InheritedRunPaths {
		library.dirs = append(library.dirs, user.dirs...)
	}
	return library
}
