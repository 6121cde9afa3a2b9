-- The submit filter of a strict national centre, for users whose default account is `strict`.

local function refusal(job)
  if job.account == nil then return "you have several allocations: name one with --account" end
  -- Slurm hands a filter --gres and --gpus-per-node in the same field.
  if job.tres_per_node ~= nil then return "--gres is not supported here" end
  if job.min_mem_per_node ~= nil then return "--mem is not supported here" end
  if job.array_inx ~= nil then return "job arrays are not supported here" end
  if job.work_dir:find("^/home/") then return "/home is read-only on the nodes: use $SCRATCH" end
end

function slurm_job_submit(job, partitions, uid)
  local why = job.default_account == "strict" and refusal(job)
  if not why then return slurm.SUCCESS end
  slurm.log_user("%s", why)
  return slurm.ERROR
end

function slurm_job_modify(request, job, partitions, uid)
  return slurm.SUCCESS
end
