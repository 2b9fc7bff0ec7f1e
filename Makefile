# Students need only `make check`. `make help` lists the rest.

# Without cgo nothing needs a C compiler, and every target shares one build cache.
export CGO_ENABLED := 0
# A go.work in a parent folder has nothing to do with the workbook.
export GOWORK := off

# Trying make's built-in rules on every source file would delay each check.
MAKEFLAGS += --no-builtin-rules
.SUFFIXES:

GRADER  := bin/grader
SOURCES := go.mod go.sum \
	$(shell find grader exercises/shop -name testdata -prune -o ! -name '*_test.go' ! -name '.*' ! -name '* *' -print)
# The exercises' own tests are red until a student has done the work.
TESTED  := ./grader/... ./exercises/shop/...
TAGS    := docker,browser,online,soak,runtimes

needs-go = @command -v go >/dev/null || { echo "Ackbook needs Go: https://go.dev/dl/" >&2; exit 2; }

.PHONY: check watch run book picture check-solutions build test lint generate bench soak mutants clean help

check: $(GRADER) ## score your work (EX=02 for one lesson, EX=quiz/01 for one quiz)
	@$(GRADER) check $(EX)

watch: $(GRADER) ## check again at every save
	@$(GRADER) watch $(EX)

run: $(GRADER) ## run your program by hand: make run EX=02 (ARGS="..." passes arguments)
	@set -f; $(GRADER) run $(EX) -- $$ARGS

book: ## write the pages and quizzes to bin/book, to read in a browser
	$(needs-go)
	@go run ./grader/internal/ui/book/makebook

check-solutions: $(GRADER) ## the same checks on solutions/
	@$(GRADER) check --solutions $(EX)

build: $(GRADER) ## build bin/grader

# The first check installs and starts lesson 01's broker while the rest of the grader compiles.
check watch: START_BROKER := $(if $(wildcard $(GRADER)),,$(filter 01%,$(or $(EX),01)))

# Linked under another name and then moved, so that two makes can run at once.
$(GRADER): $(SOURCES)
	$(needs-go)
	@echo "Building the grader. The first time, this downloads and compiles for a minute or two." >&2
	@$(if $(START_BROKER),go build ./grader/crash/servers/broker)
	@trap 'rm -f $@.$$$$; wait' EXIT INT TERM; $(if $(START_BROKER),go run ./grader/internal/student/startbroker &) \
		go build -ldflags='-s -w' -o $@.$$$$ ./grader && mv $@.$$$$ $@

test: ## the project's own tests
	go test -timeout 30m $(TESTED)

lint: ## go vet and golangci-lint
	go vet -tags $(TAGS) ./...
	golangci-lint run --build-tags $(TAGS) ./...

generate: $(GRADER) ## after editing a stub, a quiz key, go.mod or the shop: record the originals
	@$(GRADER) author generate

picture: ## take the README's picture of the crash explorer again (needs Chromium)
	ACKBOOK_UPDATE=1 go test -count=1 -tags browser -run Picture ./grader/internal/ui/book

bench: $(GRADER) ## measure speed against a new container per package (BENCH=Edit for one, ARGS="..." passes flags)
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./grader/internal/selftest/bench $(ARGS)

soak: ## repeat right and wrong programs with new seeds, idle and under load
	go test -tags soak -run Soak -v -p 1 -timeout 4h ./grader/internal/selftest ./grader/internal/crashtest

mutants: ## change each solution in every small way, and see that the checks notice
	go test -tags soak -run Mutants -v -timeout 2h ./grader/internal/selftest

clean: ## stop the broker and remove bin/
	@if [ -x $(GRADER) ]; then $(GRADER) broker stop; fi
	rm -rf bin

help: ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile
