package cmake

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func read(t *testing.T, source string) *Project {
	t.Helper()
	p, err := Read(testtool.WriteFile(t, t.TempDir(), "CMakeLists.txt", source))
	require.NoError(t, err)
	return p
}

// Each sets FO_DEV_NAME in a way that needs no condition.
var assignments = map[string]string{
	`SET ( FO_DEV_NAME Game ) # set(FO_DEV_NAME Comment)`:                        "Game",
	"#[==[\nset(FO_DEV_NAME No) ]] ]==]\nset(FO_DEV_NAME #[[x]] Game # )\n)":     "Game",
	`set(FO_DEV_NAME "a \"b\" (c) # d\\e\tf")`:                                   "a \"b\" (c) # d\\e\tf",
	"set(FO_DEV_NAME \"one \\\nline\")":                                          "one line",
	"set(FO_DEV_NAME [=[\n${A} ]] \\n]=])":                                       `${A} ]] \n`,
	`set(FO_DEV_NAME My\ Game\(1\) -DA="b c" (x))`:                               `My Game(1);-DA="b c";(;x;)`,
	"set(A B)\nset(B_x Game)\nset(FO_DEV_NAME \"${${A}_x} \\${A} }\")":           "Game ${A} }",
	"set(L a;;b)\nlist(APPEND L c \"d e\")\nset(FO_DEV_NAME ${L})":               "a;b;c;d e",
	"set(A a)\nfunction(f A)\nreturn()\nendfunction()\nset(FO_DEV_NAME ${A})":    "a",
	"list(APPEND L a)\nset(FO_DEV_NAME \"${L}\")":                                "a",
	"set(FO_DEV_NAME A CACHE STRING doc)\nset(FO_DEV_NAME B CACHE STRING doc)":   "A",
	"set(FO_DEV_NAME A CACHE STRING d)\nset(FO_DEV_NAME B CACHE STRING d FORCE)": "B",
	"if(X)\nset(FO_DEV_NAME A)\nendif()\nset(FO_DEV_NAME Игра)":                  "Игра",
}

func TestAssignments(t *testing.T) {
	for source, want := range assignments {
		assert.Equal(t, Value{Text: want}, read(t, source).DevName, source)
	}
	assert.Equal(t, Value{Text: "First"}, read(t, "project(First CXX)\nSetOption(FO_DEV_NAME ${PROJECT_NAME})\nSetOptionValues(A 1 FO_DEV_NAME Second)").DevName)
}

func TestCMakeReadsTheAssignmentsAlike(t *testing.T) {
	for source, want := range assignments {
		script := testtool.WriteFile(t, t.TempDir(), "script.cmake", "cmake_minimum_required(VERSION 3.22)\n"+source+"\nmessage(\"${FO_DEV_NAME}\")")
		assert.Equal(t, want+"\n", testtool.Run(t, "cmake", "-P", script), source)
	}
}

func TestWhatOnlyCMakeKnowsIsUnresolved(t *testing.T) {
	for source, want := range map[string]string{
		"":                                       "${FO_DEV_NAME}",
		"set(FO_DEV_NAME ${CMAKE_BINARY_DIR}/x)": "${CMAKE_BINARY_DIR}",
		"set(A $ENV{GAME})\nset(FO_DEV_NAME x${A})":                                      "$ENV{GAME}",
		"set(FO_DEV_NAME $<CONFIG>)":                                                     "a generator expression",
		"set(FO_DEV_NAME A)\nif(X)\nif(Y)\nset(FO_DEV_NAME B)\nendif()\nendif()":         "${FO_DEV_NAME}",
		"if(X)\nset(A 1)\nelse()\nset(B 2)\nendif()\nset(FO_DEV_NAME ${A})":              "${A}",
		"macro(Pick)\nset(A b)\nendmacro()\nset(A a)\npick()\nset(FO_DEV_NAME ${A})":     "${A}",
		"set(FO_DEV_NAME A)\nblock()\nset(FO_DEV_NAME B)\nendblock()":                    "${FO_DEV_NAME}",
		"set(FO_DEV_NAME A PARENT_SCOPE)":                                                "${FO_DEV_NAME}",
		"set(A a)\nstring(TOUPPER ${A} A)\nSetOption(FO_DEV_NAME ${A})":                  "${A}",
		"set(A a)\n" + strings.Repeat("set(A ${A}${A})\n", 99) + "set(FO_DEV_NAME ${A})": "${A}",
	} {
		assert.Equal(t, want, read(t, source).DevName.Unresolved, "%.80s", source)
	}
}

func TestABranchSeesItsOwnAssignments(t *testing.T) {
	p := read(t, `set(C Outer)
		if(A AND (B OR C))
			set(C Inner)
			DefinePackage(One CONFIG ${C})
		else()
			DefinePackage(Two CONFIG ${C})
		endif()
		function(define)
			DefinePackage(Three CONFIG ${C})
		endfunction()
		set(C Later)
		define()`)
	require.Len(t, p.Packages, 3)
	assert.Equal(t, Package{Name: Value{Text: "One"}, Place: "CMakeLists.txt:4", Within: []string{"if(A AND ( B OR C ))"}, Config: &Value{Text: "Inner"}}, p.Packages[0])
	assert.Equal(t, Value{Text: "Outer"}, *p.Packages[1].Config)
	assert.Equal(t, unknown("${C}"), *p.Packages[2].Config)
}

func TestIncludesAreFollowed(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "cmake/packages.cmake", "include(${CMAKE_CURRENT_LIST_DIR}/parts.cmake)\nDefinePackage(P CONFIG C ${PARTS})")
	testtool.WriteFile(t, dir, "cmake/parts.cmake", "set(PARTS BINARY Client Linux x64 Raw POSTFIX Steam)")
	p, err := Read(testtool.WriteFile(t, dir, "CMakeLists.txt",
		"include(FetchContent)\ninclude(Sub/Engine/BuildTools/Init.cmake)\ninclude(cmake/packages.cmake)\ninclude(${CMAKE_SOURCE_DIR}/absent.cmake)"))
	require.NoError(t, err)
	assert.Equal(t, "Sub/Engine", p.Engine)
	assert.Equal(t, []string{"CMakeLists.txt:4: include(absent.cmake)"}, p.Unread)
	require.Len(t, p.Packages, 1)
	assert.Equal(t, "packages.cmake:2", p.Packages[0].Place)
	assert.Equal(t, "Steam", p.Packages[0].Binaries[0].Postfix.Text)

	_, err = Read(testtool.WriteFile(t, dir, "loop.cmake", "include(loop.cmake)"))
	assert.ErrorContains(t, err, "more than 200 files")
}

func TestTheGamesOwnModulesAreReadOnce(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "cmake/Packages.cmake", "include_guard()\nDefinePackage(Module)\nreturn()\nDefinePackage(Retired)")
	testtool.WriteFile(t, dir, "BuildTools/More.cmake", "include(Packages)\nDefinePackage(More)")
	p, err := Read(testtool.WriteFile(t, dir, "CMakeLists.txt", `list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/cmake)
		include(Packages)
		include(${CMAKE_CURRENT_LIST_DIR}/BuildTools/More.cmake)`))
	require.NoError(t, err)
	require.Len(t, p.Packages, 2)
	assert.Equal(t, []string{"Module", "More"}, []string{p.Packages[0].Name.Text, p.Packages[1].Name.Text})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const source = "set(FO_DEV_NAME \"Иг\\\r\nра\")  \r\n\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(source)
	require.NoError(t, err)
	for _, saved := range []string{source, "\ufeff" + source, wide} {
		assert.Equal(t, "Игра", read(t, saved).DevName.Text)
	}
}

func TestSyntaxErrorsNameTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"\nset(A\nb":         "line 2: the command is never closed",
		"set(A\n\"b)\n":      "line 2: a quote",
		"\n\n#[=[ comment":   "line 3: [=[ is never closed",
		"set(A b)\nkey: val": `line 2: expected a CMake command, found "key: val"`,
	} {
		_, err := Read(testtool.WriteFile(t, t.TempDir(), "CMakeLists.txt", source))
		assert.ErrorContains(t, err, string(filepath.Separator)+"CMakeLists.txt: "+want)
	}
}

func FuzzCommands(f *testing.F) {
	for source := range assignments {
		f.Add(source)
	}
	f.Add("if(A)\nDefinePackage(P CONFIG C BINARY a b c d POSTFIX ${e} INCLUDE f g OPTION h i)\nelse()\nendif()")
	f.Fuzz(func(t *testing.T, source string) {
		commands, _ := parse(source)
		r := newReader("/game")
		for _, c := range commands {
			r.apply(c, r.variables.evaluate(c.args), "")
		}
		for _, value := range r.variables {
			require.LessOrEqual(t, len(value.Text), maxValueBytes+len(source)+3)
			require.True(t, utf8.ValidString(value.Text) || !utf8.ValidString(source))
		}
	})
}
