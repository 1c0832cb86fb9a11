package scaffold

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInstallersOfTwoSubConfigs(t *testing.T) {
	const players = names + "DefinePackage(Release CONFIG PublicGame BINARY Client Windows win64 Wix)\n"
	result, file := load(t, players+"DefinePackage(Daily CONFIG Local_Test BINARY Client Windows win64 Raw+Wix)\n"+
		"DefinePackage(Zipped CONFIG Staging BINARY Client Windows win64 Zip)")
	assert.Empty(t, result.Marks)
	for name, flavor := range map[string]string{"Release": "", "Daily": "LocalTest", "Zipped": ""} {
		assert.Equal(t, flavor, file.Profiles[name].Flavor)
		assert.NoError(t, file.CheckRivals(file.Profiles[name]))
	}

	// Nothing tells which of these players get.
	result, file = load(t, players+"DefinePackage(Other CONFIG Latest BINARY Client Windows win64 Wix)")
	require.Len(t, result.Marks, 2)
	assert.Contains(t, result.Marks[0].Problem, "profile Release and of Other replace each other")
	assert.Empty(t, file.Profiles["Other"].Flavor)
}
