# The packages from npm: real clients for the tests, and the linter for their JavaScript. They are
# installed under build/, where the other linters do not come across their C, Go and Python.
NPM = $(BUILD)/npm
NPM_FILES = $(addprefix tests/native/,package.json package-lock.json .npmrc)
NATIVE_PROGRAMS += $(NPM)/done

$(NPM)/done: $(NPM_FILES)
	@echo "  NPM   $<"
	@mkdir -p $(@D)
	@cp $(NPM_FILES) $(@D)
	@cd $(@D) && npm ci --prefer-offline --loglevel=error >/dev/null
	@touch $@

lint: lint-javascript
.PHONY: lint-javascript
lint-javascript: $(NPM)/done
	@NODE_PATH=$(abspath $(NPM))/node_modules $(NPM)/node_modules/.bin/eslint \
		--config tests/native/eslint.config.js --max-warnings 0 tests daemon/web packaging/vscode
	@$(NPM)/node_modules/.bin/tsc -p tests/web/tsconfig.json
