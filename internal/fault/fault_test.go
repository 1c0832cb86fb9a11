package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKindOf(t *testing.T) {
	down, plain := Unavailablef("down"), errors.New("plain")
	assert.Equal(t, Input, KindOf(plain))
	assert.Equal(t, Usage, KindOf(In("file", Usagef("typo"))))
	assert.Equal(t, Unavailable, KindOf(fmt.Errorf("open: %w", fs.ErrPermission)))
	assert.Equal(t, Unavailable, KindOf(&net.OpError{Err: syscall.ECONNREFUSED}))
	assert.Equal(t, Input, KindOf(&fs.PathError{Err: syscall.ENOENT}))
	assert.Equal(t, Interrupted, KindOf(Inputf("read: %w", context.Canceled)))
	assert.Equal(t, Input, KindOf(errors.Join(down, plain)), "a known fault outranks an unfinished check")
}

func TestInNamesEachProblemAndKeepsItsHint(t *testing.T) {
	twoCauses := fmt.Errorf("%w: %w", fs.ErrClosed, fs.ErrExist)
	problems := Split(In("file", errors.Join(Inputf("a").Hintf("mend a"), errors.Join(twoCauses))))
	if assert.Len(t, problems, 2) {
		assert.EqualError(t, problems[0], "file: a")
		assert.Equal(t, "mend a", HintOf(problems[0]))
		assert.ErrorIs(t, problems[1], fs.ErrExist)
	}
	assert.NoError(t, In("file", nil))
}

func TestClassIgnoresParticulars(t *testing.T) {
	missing := func(name string) error {
		return Inputf("cannot read: %w", &fs.PathError{Path: name, Err: syscall.ENOENT})
	}
	assert.Equal(t, ClassOf(In("a", Inputf("%d bytes", 1))), ClassOf(In("b: c", Inputf("%d bytes", 2))))
	assert.Equal(t, ClassOf(missing("a")), ClassOf(missing("b")))
	assert.NotEqual(t, ClassOf(missing("a")), ClassOf(Inputf("cannot read: %w", &fs.PathError{Path: "a", Err: syscall.EACCES})))
	assert.NotEqual(t, ClassOf(Inputf("%d bytes", 1)), ClassOf(Inputf("%d files", 1)))
}
