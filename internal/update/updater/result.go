package updater

import (
	"errors"
	"fmt"

	"github.com/fopack/fopack/internal/fault"
)

// Result is how an update ends, under the engine's name for it.
type Result string

// The results.
const (
	ResourcesReady            Result = "ResourcesReady"
	BinariesStaged            Result = "BinariesStaged"
	SettingsRestartRequired   Result = "SettingsRestartRequired"
	PlatformUnsupported       Result = "PlatformUnsupported"
	ServerMissingNativeUpdate Result = "ServerMissingNativeUpdate"
	UpdaterOutdated           Result = "UpdaterOutdated"
	Failed                    Result = "Failed"
	MetadataMismatch          Result = "MetadataMismatch"
	ConnectionFailed          Result = "ConnectionFailed"
)

// ending is an error with a result other than Failed.
type ending struct {
	result Result
	cause  error
}

func (e *ending) Error() string { return e.cause.Error() }
func (e *ending) Unwrap() error { return e.cause }

func resultOf(err error) Result {
	if end, ok := errors.AsType[*ending](err); ok {
		return end.result
	}
	return Failed
}

func connectionFailed(address string, cause error) error {
	return &ending{ConnectionFailed, fault.Unavailablef("%s: %w", address, cause)}
}

func refused(result Result, hint, format string, args ...any) error {
	return &ending{result, fault.Inputf("%s", fmt.Sprintf(format, args...)).Hintf("%s", hint)}
}
