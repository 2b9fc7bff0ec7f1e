version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    # cli → student, classroom, crashtest → ui → judge → (runs) tests → lab → crash
    depguard:
      rules:
        base:
          files: ["**/grader/internal/cachedir/**", "**/grader/internal/install/**", "**/grader/internal/safetext/**", "!$test"]
          list-mode: lax
          deny: &project [{ pkg: ackbook/, desc: imports point down; see docs/architecture.md }]
          allow:
            - ackbook/grader/internal/cachedir
            - ackbook/grader/internal/install
            - ackbook/grader/internal/safetext
        crash:
          files: ["**/grader/crash/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - ackbook/grader/crash
            - ackbook/grader/internal/cachedir
            - ackbook/grader/internal/install
            - ackbook/grader/internal/safetext
        lab:
          files: ["**/grader/lab/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - ackbook/exercises/shop
            - ackbook/grader/lab
            - ackbook/grader/crash
            - ackbook/grader/internal/judge/build
            - ackbook/grader/internal/judge/course
            - ackbook/grader/internal/judge/protocol
            - ackbook/grader/internal/judge/sandbox
            - ackbook/grader/internal/judge/verdict
            - ackbook/grader/internal/cachedir
            - ackbook/grader/internal/install
            - ackbook/grader/internal/safetext
        judge:
          files: ["**/grader/internal/judge/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - ackbook/grader/internal/judge
            - ackbook/grader/crash
            - ackbook/grader/internal/cachedir
            - ackbook/grader/internal/install
            - ackbook/grader/internal/safetext
        ui:
          files: ["**/grader/internal/ui/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - ackbook/grader/internal/ui
            - ackbook/grader/internal/judge
            - ackbook/grader/crash
            - ackbook/grader/internal/cachedir
            - ackbook/grader/internal/install
            - ackbook/grader/internal/safetext
        commands:
          files: ["**/grader/internal/student/**", "**/grader/internal/classroom/**", "**/grader/internal/crashtest/**", "!$test"]
          deny:
            - pkg: ackbook/grader/internal/cli
            - pkg: ackbook/grader/lab
        student:
          files: ["**/grader/internal/student/**", "!$test"]
          deny:
            - pkg: ackbook/grader/internal/classroom
        shop:
          files: ["**/exercises/shop/**", "!$test"]
          deny:
            - pkg: ackbook/grader
              desc: programs are built in a module that has only the shop
    errcheck:
      exclude-functions: ["(*database/sql.Tx).Rollback", "(github.com/jackc/pgx/v5.Tx).Rollback"] # deferred, and a no-op after the commit
    testifylint:
      # A check's message is its diagnosis, and one failure ends the run.
      disable: [require-error]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A stub declares what its steps will use.
      - path: exercises/\d.*/main\.go$
        linters: [revive, unused, unparam]
        text: unused

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [ackbook]
