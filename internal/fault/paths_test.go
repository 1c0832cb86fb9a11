package fault

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPathsDoNotDependOnTheMessage(t *testing.T) {
	differs := Inputf("differs from %s in %s", Path("b: c"), "its size")
	assert.Equal(t, []Path{"a: b", "b: c"}, PathsOf(In("a: b", differs)))
	assert.Equal(t, []Path{"a", "list", "b: c"}, PathsOf(Inputf("%w", In("a", About("list", differs)))))
	assert.EqualError(t, About("list", differs), "differs from b: c in its size")
	assert.Empty(t, PathsOf(errors.New("a: is wrong")))
}
