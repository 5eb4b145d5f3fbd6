"""GitHub, GitLab, Azure DevOps and Gitea: which one a CI job runs for, and the one comment on its pull request."""
