;;; Runs after the manual's set-up, with the FFT open.  Prints what lsp-mode then has, as JSON.  -*- lexical-binding: t -*-
(package-initialize)
(require 'lsp-mode)

(setq lsp-client-packages nil)
(lsp-workspace-folders-add (expand-file-name ".."))
(lsp)

(let ((deadline (+ (float-time) 120)))
  (while (not (gethash buffer-file-name (lsp-diagnostics)))
    (when (> (float-time) deadline) (error "No diagnostics"))
    (accept-process-output nil 0.1)))

(forward-line (1- (string-to-number (getenv "LINE"))))
(let ((finding (car (gethash buffer-file-name (lsp-diagnostics))))
      (lenses (lsp-request "textDocument/codeLens" `(:textDocument ,(lsp--text-document-identifier))))
      (hover (lsp-request "textDocument/hover" (lsp--text-document-position-params))))
  (princ (json-encode
          `((line . ,(1+ (lsp:position-line (lsp:range-start (lsp:diagnostic-range finding)))))
            (finding . ,(lsp:diagnostic-message finding))
            (lenses . ,(mapconcat (lambda (lens) (lsp:command-title (lsp:code-lens-command? lens))) lenses "\n"))
            (hover . ,(lsp--render-on-hover-content (lsp:hover-contents hover) t))))))
