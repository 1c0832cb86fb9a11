package clientdir

import (
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
)

// programRecord is what an update needs of a binary. Finding it takes a search through megabytes.
type programRecord struct {
	Stamp     programStamp  `json:"stamp"`
	Role      packaged.Role `json:"role"`
	Targets   []string      `json:"targets"`
	BuildName []byte        `json:"build_name"`
	Config    []byte        `json:"config"`
}

// programStamp includes the time of change, which no program can set: two
// builds out of reproducible archives may share their size and time of modification.
type programStamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	Changed  int64 `json:"changed"`
}

func (r programRecord) fileTime() int64 { return r.Stamp.Changed }

// stampProgram returns zero if the file cannot be told from a later one.
func stampProgram(path string) programStamp {
	file, _, err := openRegular(path)
	if err != nil {
		return programStamp{}
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if changed := changeTime(file); err == nil && changed > 0 {
		return programStamp{info.Size(), info.ModTime().UnixNano(), changed}
	}
	return programStamp{}
}

// openProgram is packaged.OpenProgram through the cache, which keeps only the role, the targets, the build name and the config.
func openProgram(path, cacheDir string, names ...string) (*packaged.Program, error) {
	cache, stamp := loadRecords[programRecord](cacheDir, "program", path), stampProgram(path)
	if r, known := cache.get(path); known && r.Stamp == stamp {
		text := string(r.Config)
		return &packaged.Program{
			Role: r.Role, UpdateTargets: r.Targets, BuildName: string(r.BuildName), ConfigText: text, Config: fomain.Parse(text),
		}, nil
	}
	p, err := packaged.OpenProgram(path, names...)
	if err == nil && p.BuildName != "" && stamp != (programStamp{}) {
		cache.put(path, programRecord{stamp, p.Role, p.UpdateTargets, []byte(p.BuildName), []byte(p.ConfigText)})
		cache.save()
	}
	return p, err
}
