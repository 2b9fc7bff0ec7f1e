package pagetest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"
)

const amqpPath = "github.com/rabbitmq/amqp091-go"

// usualImports are the packages that a fragment may use without importing them.
var usualImports = []string{
	amqpPath, "ackbook/exercises/shop/...", "bytes", "cmp", "context", "crypto/rand", "database/sql",
	"encoding/json", "errors", "fmt", "io", "log", "log/slog", "maps", "net/http", "os", "os/signal", "slices",
	"strconv", "strings", "sync", "syscall", "testing", "time",
}

// scope declares the variables that a fragment may use without declaring them.
const scope = `package snippet

var (
	ctx   context.Context
	conn  *amqp.Connection
	ch    *amqp.Channel
	consume func(*amqp.Connection) error
	q     amqp.Queue
	msgs  <-chan amqp.Delivery
	d     amqp.Delivery
	err   error
	db    *sql.DB
	tx    *sql.Tx
	body  []byte
	urls  []string
	order struct {
		ID          string
		AmountCents int
	}
)`

// shapes are the ways to read a fragment: as the body of a loop in a function
// without a result or with an error, or as declarations.
var shapes = []string{
	"package snippet; func _() { for {%s}}",
	"package snippet; func _() error { for {%s}; return nil }",
	"package snippet; %s",
}

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+$`)
	declaration   = regexp.MustCompile(`(?m)^(func [\w(]|import )`)
	// A fragment may leave names unused, and may declare one that the scope has.
	forgiven = regexp.MustCompile(`(declared|imported( as \w+)?) and not used|^scope:|other declaration of`)
)

// importer holds compiled packages by path.
type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if pkg, ok := i[path]; ok {
		return pkg, nil
	}
	return nil, errors.New("it is not among usualImports")
}

var loadImports = sync.OnceValues(func() (importer, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, usualImports...)
	imports := importer{}
	for _, pkg := range loaded {
		imports[pkg.PkgPath] = pkg.Types
		if len(pkg.Errors) > 0 && !strings.HasSuffix(pkg.ID, "...") {
			err = errors.Join(err, pkg.Errors[0])
		}
	}
	return imports, err
})

// check returns nil if the snippet type-checks in some shape, and otherwise its
// first fault in the likeliest one.
func (s snippet) check(imports importer) error {
	// The directive makes errors name the page.
	code := fmt.Sprintf("\n//line %s:%d:1\n%s", s.page, s.line, s.code)
	if packageClause.MatchString(s.code) {
		return typeCheck(code, imports, false)
	}
	faults := make([]error, len(shapes))
	for i, shape := range shapes {
		if faults[i] = typeCheck(fmt.Sprintf(shape, code), imports, true); faults[i] == nil {
			return nil
		}
	}
	switch {
	case declaration.MatchString(s.code):
		return faults[2]
	case strings.Contains(faults[0].Error(), "too many return values"):
		return faults[1]
	}
	return faults[0]
}

// typeCheck returns the first fault in a Go file. A fragment is lent the scope
// and the usual imports.
func typeCheck(source string, imports importer, fragment bool) error {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", source, parser.SkipObjectResolution)
	if list := (scanner.ErrorList{}); errors.As(err, &list) {
		return list[0]
	}
	files := []*ast.File{file}
	if fragment {
		lent, err := parser.ParseFile(fset, "scope", scope, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		// The scope comes second, so a name declared in both is the fragment's.
		files = append(files, lent)
		for _, file := range files {
			lendImports(fset, file, imports)
		}
	}
	var first error
	config := types.Config{Importer: imports, Error: func(err error) {
		if first == nil && (!fragment || !forgiven.MatchString(err.Error())) {
			first = err
		}
	}}
	_, _ = config.Check("snippet", fset, files, nil) // its errors all went to config.Error
	return first
}

func lendImports(fset *token.FileSet, file *ast.File, imports importer) {
	for path := range imports {
		if path == amqpPath {
			astutil.AddNamedImport(fset, file, "amqp", path)
		} else {
			astutil.AddImport(fset, file, path)
		}
	}
}
