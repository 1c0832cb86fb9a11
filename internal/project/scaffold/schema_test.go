package scaffold

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

func compileSchema(t testing.TB) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/fopack.schema.json")
	require.NoError(t, err)
	return schema
}

func validate(t testing.TB, text string) error {
	t.Helper()
	var document map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	return compileSchema(t).Validate(document)
}

func TestSchemaHasTheKeysOfTheProjectTypes(t *testing.T) {
	var compare func(key string, schema *jsonschema.Schema, goType reflect.Type)
	compare = func(key string, schema *jsonschema.Schema, goType reflect.Type) {
		resolved := cmp.Or(schema.Ref, schema)
		assert.NotEmpty(t, cmp.Or(schema.Description, resolved.Description), key)
		switch types := resolved.Types.ToStrings(); {
		case goType == reflect.TypeFor[project.List]():
			assert.Subset(t, types, []string{"string", "array"}, key)
		case goType.Kind() == reflect.Pointer:
			compare(key, schema, goType.Elem())
		case goType.Kind() == reflect.Slice:
			compare(key+"[]", resolved.Items2020, goType.Elem())
		case goType.Kind() == reflect.Map:
			compare(key+".*", resolved.AdditionalProperties.(*jsonschema.Schema), goType.Elem())
		case goType.Kind() == reflect.Struct:
			fields := map[string]reflect.Type{}
			for field := range goType.Fields() {
				fields[field.Tag.Get("yaml")] = field.Type
			}
			delete(fields, "-")
			require.Equal(t, slices.Sorted(maps.Keys(fields)), slices.Sorted(maps.Keys(resolved.Properties)), "%s: update docs/fopack.schema.json", key)
			assert.Equal(t, false, resolved.AdditionalProperties, key)
			for name, field := range fields {
				compare(key+"."+name, resolved.Properties[name], field)
			}
		default:
			assert.Contains(t, types, goType.Kind().String(), key)
		}
	}
	compare("fopack.yaml", compileSchema(t), reflect.TypeFor[project.File]())
}

const everyKey = `
main_config: Game.fomain
dev_name: Game
nice_name: MyGame
inputs: [Output, Other]
engine: Engine
public_settings: Client.ApiToken
profiles:
  release:
    config: PublicGame
    output: dist/release
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Wix, postfix: Steam, name: Steam, msi_version: 1.10}
    include: [{source: Docs/*.txt, target: Docs}]
    sign:
      key: keyless
      sigstore: {fulcio: "https://fulcio.example", rekor: "https://rekor.example"}
      authenticode: {key: code.key, certificate: chain.pem, timestamp: none}
      macos: {hook: sign.sh}
    trust: {identity: job, issuer: ci, trusted_root: root.json, authenticode_roots: a.pem, timestamp_roots: t.pem}
`

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	agree := func(old, replacement string, valid bool) {
		require.Contains(t, everyKey, old)
		text := strings.Replace(everyKey, old, replacement, 1)
		_, err := project.Parse(text, project.FileName)
		assert.Equal(t, valid, err == nil, "loader, %q: %v", replacement, err)
		assert.Equal(t, valid, validate(t, text) == nil, "schema, %q", replacement)
	}
	const authenticode, declaration = "key: code.key, certificate: chain.pem, timestamp: none", "Client, platform: Windows, arch: win64, pack: Raw+Wix, postfix: Steam, name: Steam, msi_version: 1.10"
	agree("", "", true)
	agree("Windows", "windows", true)
	agree(authenticode, "hook: sign.sh", true)
	agree("identity: job, issuer: ci, trusted_root: root.json", "key: release.pub", true)
	for _, target := range postfix.Targets() {
		agree(declaration, string(target)+", platform: Linux, arch: x64, pack: NoRes+Raw", true)
	}
	for _, platform := range postfix.Platforms() {
		agree(declaration, "Client, platform: "+string(platform)+", arch: "+string(platform.Archs()[0])+", pack: Raw", platform != postfix.IOS)
	}

	agree("dev_name: Game", "", false)
	agree("engine:", "engin:", false)
	agree("target: Client", "target: Editor", false)
	agree("arch: win64, ", "", false)
	agree(", timestamp: none", "", false)
	agree(authenticode, authenticode+", hook: sign.sh", false)
	agree("identity: job", "key: release.pub, identity: job", false)
	agree("issuer: ci, ", "", false)
	agree("{hook: sign.sh}", "", false)
}
