-- Runs after the manual's set-up, with the FFT open. Prints what the editor then shows, as JSON.
local function await(what, condition)
  assert(vim.wait(120000, condition, 50), "no " .. what)
end

local function look()
  local seen, line = {}, tonumber(vim.env.LINE)
  await("diagnostics", function() return #vim.diagnostic.get(0) > 0 end)
  seen.diagnostics = vim.diagnostic.get(0)
  await("lenses", function() return #vim.lsp.codelens.get(0) > 0 end)
  seen.lenses = vim.lsp.codelens.get(0)

  vim.api.nvim_win_set_cursor(0, { line, 4 })
  vim.lsp.buf.hover()
  await("hover", function() return #vim.api.nvim_list_wins() > 1 end)
  seen.hover = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(vim.api.nvim_list_wins()[2]), 0, -1, true)

  local source = vim.api.nvim_get_current_buf()
  vim.lsp.buf.incoming_calls()
  await("callers", function() return #vim.fn.getqflist() > 0 end)
  seen.callers = vim.fn.getqflist()

  vim.api.nvim_buf_set_lines(source, 0, 0, true, { "// one", "// two" })
  await("move", function() return vim.diagnostic.get(source)[1].lnum == line + 1 end)
  return seen
end

local is_good, result = pcall(look)
io.stdout:write(vim.fn.json_encode(is_good and result or { error = result }))
vim.cmd("qall!")
